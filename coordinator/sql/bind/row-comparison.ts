import { callOf, type Term } from "../syntax.ts";

/** A comparison of two rows such as `(a, b) < (1, 2)`, in terms of their values. */
export function comparisonOfRows(name: string, a: readonly Term[], b: readonly Term[], at: Term): Term {
  const { start, end } = at;
  const all = (operator: string): Term[] => a.map((value, i) => callOf(operator, [value, b[i]], at));
  if (!/^[<>]=?$/.test(name)) return { kind: name === "<>" ? "or" : "and", args: all(name), start, end };
  const [strict, equal] = [all(name[0]), all("=")];
  return strict.slice(0, -1).reduceRight(
    (rest, decides, i): Term => ({
      kind: "or",
      args: [decides, { kind: "and", args: [equal[i], rest], start, end }],
      start,
      end,
    }),
    all(name)[a.length - 1],
  );
}
