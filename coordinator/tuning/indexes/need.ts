import { columnsIn, type Expression } from "../../../shared/compute/expressions/expression.ts";
import { EVERYTHING, type Sought, soughtBy } from "../../../shared/compute/indexes/sought.ts";
import { conditionsOf, inlined, type Step } from "../../../shared/compute/plan/steps.ts";
import type { FirstRows } from "../../../shared/wire/protocol/scans.ts";
import type { StoredScan } from "../../storage/index.ts";
import { inputColumnOf } from "./sites.ts";

/** What a scan asks that an index on one column could help with. */
export interface Need {
  readonly sought: Sought;
  /** The conditions that read no other column. */
  readonly own: readonly Expression[];
  /** Whether the steps drop rows for other reasons too. */
  readonly isFiltered: boolean;
  readonly first?: FirstRows;
}

/** Undefined if an index on `column` could not help. `steps` begin at the rows that have the column. */
export function needOf(column: number, steps: readonly Step[], end: StoredScan["end"]): Need | undefined {
  const isIt = (expression: Expression): boolean => {
    const restated = inlined(expression, steps);
    return restated?.kind === "column" && restated.index === column;
  };
  const conditions = conditionsOf(steps);
  const known = conditions.filter((condition) => condition !== undefined);
  const sought = soughtBy({ kind: "and", args: known, type: "bool" }, column);
  const first = firstRowsOf(column, steps, end, isIt);
  if (!sought && !first) return undefined;
  const own = known.filter((condition) => columnsIn(condition).every((read) => read === column));
  return { sought: sought ?? EVERYTHING, own, isFiltered: own.length < conditions.length, first };
}

/** Recognises a scan that wants only the first rows by `column`: `ORDER BY … LIMIT`, or only `MIN` and `MAX`. */
function firstRowsOf(
  column: number,
  steps: readonly Step[],
  end: StoredScan["end"],
  isIt: (expression: Expression) => boolean,
): FirstRows | undefined {
  if (end.kind === "rows") {
    const [leading, ...others] = end.order;
    const isOrdered = leading && end.limit < Infinity && inputColumnOf(leading.column, steps) === column;
    return isOrdered ? { count: end.limit, ends: [leading], withTies: others.length > 0 } : undefined;
  }
  if (end.kind !== "groups") return undefined;
  const { keys, aggregates } = end;
  const areExtremes = aggregates.every(
    ({ name, args, filter }) => /^(MIN|MAX)$/.test(name) && !filter && isIt(args[0]),
  );
  if (keys.length > 0 || aggregates.length === 0 || !areExtremes) return undefined;
  const names = new Set(aggregates.map(({ name }) => name));
  const ends = [...names].map((name) => ({ descending: name === "MAX", nullsFirst: false }));
  return { count: 1, ends, withTies: false };
}
