import { type Aggregation, inputOf } from "../../shared/aggregates/aggregation.ts";
import type { States } from "../../shared/aggregates/states.ts";
import type { Frame } from "../../shared/columns/frame.ts";
import type { Table } from "../../shared/columns/table.ts";
import { RIGHT } from "../../shared/plan/join-spec.ts";
import type { Pairs } from "../../shared/shapes/shape.ts";
import { pairFrame } from "./matcher.ts";

/** Adds pair i to group `groups[i]`, in all lanes but the first. Counting is for the caller, who learns from it which groups are new. */
export function addPairs(
  { accumulating }: Aggregation,
  states: States,
  groups: Int32Array,
  left: Table,
  right: Table,
  pairs: Pairs,
): void {
  let frame: Frame | undefined;
  for (const { call, accumulator } of accumulating) {
    const argument = call.args[0];
    if (argument.kind !== "column" || call.args.length > 1 || call.filter) {
      frame ??= pairFrame(left, right, pairs);
      accumulator.add(states, inputOf(call, frame, groups));
      continue;
    }
    // A bare column is read where it lies.
    const isLeft = argument.index < RIGHT;
    const column = isLeft ? left.columns[argument.index] : right.columns[argument.index - RIGHT];
    accumulator.add(states, { columns: [column], rows: isLeft ? pairs.left : pairs.right, groups, count: pairs.count });
  }
}
