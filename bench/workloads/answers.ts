import { namesOf, type Workload } from "./workload.ts";

/** A view's rows in any order, as its `answerColumns`. */
export type Answer = readonly Float64Array[];

/** An identity of two columns is packed into one number in this base, which exceeds any coordinate. */
const RADIX = 2 ** 26;

export function answerColumns({ identity, aggregates }: Workload): string[] {
  return [...identity, ...namesOf(aggregates)];
}

/** How many rows are in just one of the answers. Values must be exactly equal, so a wrong row counts twice. */
export function differencesBetween(ours: Answer, theirs: Answer, { identity }: Workload): number {
  const keyOf = (answer: Answer, row: number): number =>
    identity.reduce((key, _, i) => key * RADIX + answer[i][row], 0);
  const unmatched = new Map<number, number>();
  for (const row of ours[0].keys()) unmatched.set(keyOf(ours, row), row);
  let agreeing = 0;
  for (const row of theirs[0].keys()) {
    const key = keyOf(theirs, row);
    const ourRow = unmatched.get(key);
    if (ourRow === undefined || ours.some((column, i) => column[ourRow] !== theirs[i][row])) continue;
    unmatched.delete(key);
    agreeing++;
  }
  return ours[0].length + theirs[0].length - 2 * agreeing;
}
