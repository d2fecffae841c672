import { entryOf } from "../../shared/base/collections.ts";
import type { Input } from "../../shared/compute/aggregates/aggregate.ts";
import { type Aggregator, inputOf } from "../../shared/compute/aggregates/aggregator.ts";
import type { States } from "../../shared/compute/aggregates/states.ts";
import { project } from "../../shared/compute/expressions/evaluate.ts";
import { RIGHT } from "../../shared/compute/plan/join-spec.ts";
import { isSymmetric } from "../../shared/compute/plan/symmetry.ts";
import { type Column, copyColumn } from "../../shared/data/columns/column.ts";
import type { Frame } from "../../shared/data/columns/frame.ts";
import { sharedRows } from "../../shared/data/columns/rows.ts";
import type { Table } from "../../shared/data/columns/table.ts";
import { type Matches, pairFrame } from "./pairs.ts";

/**
 * Adds what `inputsOf` gave to all lanes but the first. The caller counts the pairs, and so learns which groups are
 * new.
 */
export function addInputs({ accumulating }: Aggregator, states: States, inputs: readonly Input[]): void {
  for (let i = 0; i < inputs.length; i++) accumulating[i].accumulator.add(states, inputs[i]);
}

/** What each accumulator takes of some pairs, of which pair i is for group `groups[i]`. */
export function inputsOf(
  { accumulating, args }: Aggregator,
  groups: Int32Array,
  left: Table,
  right: Table,
  pairs: Matches,
): Input[] {
  let values: Frame | undefined;
  const columnOf = (index: number): Column => {
    const compute = (): Column => (values ??= project(args, pairFrame(left, right, pairs))).column(index);
    if (!pairs.shared || !isSymmetric(args[index])) return compute();
    return entryOf(pairs.shared, args[index], () => copyColumn(compute()));
  };
  return accumulating.map(({ call, argIndexes }) => {
    const argument = call.args[0];
    if (call.filter) return inputOf(call, pairFrame(left, right, pairs), groups);
    if (argument.kind !== "column" || call.args.length > 1)
      return { columns: argIndexes.map(columnOf), rows: sharedRows(pairs.count), groups, count: pairs.count };
    // A bare column is read where it lies.
    const isLeft = argument.index < RIGHT;
    const column = isLeft ? left.columns[argument.index] : right.columns[argument.index - RIGHT];
    return { columns: [column], rows: isLeft ? pairs.left : pairs.right, groups, count: pairs.count };
  });
}
