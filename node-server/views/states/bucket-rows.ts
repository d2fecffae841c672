import { Aggregator } from "../../../shared/compute/aggregates/aggregator.ts";
import { emptyStates, type States } from "../../../shared/compute/aggregates/states.ts";
import type { GroupedSpec } from "../../../shared/compute/plan/aggregation-spec.ts";
import { type Frame, frameOf, sideBySide } from "../../../shared/data/columns/frame.ts";
import type { KeyTable } from "../../../shared/data/columns/key-table.ts";
import { allRows, pickRows, rowsThat } from "../../../shared/data/columns/rows.ts";

/** The rows of some of a bucket's groups. The state of `groups[i]` is at `places[i]` in `states`. */
export function bucketRows(
  { keys, aggregates }: GroupedSpec,
  keyTable: KeyTable | undefined,
  groups: Int32Array,
  states: States | undefined,
  places: Int32Array,
): Frame[] {
  const aggregator = new Aggregator(aggregates);
  // With no GROUP BY there is one row even when nothing is in it.
  if (keys.length === 0) return [aggregator.frame(states ?? emptyStates(aggregator.width, 1), allRows(1))];
  if (!states || !keyTable) return [];
  // An aggregation that counts changes has counts below 0 too.
  const occupied = rowsThat(places.length, (i) => states.cells[places[i] * states.width] !== 0);
  if (occupied.length === 0) return [];
  const results = aggregator.frame(states, pickRows(places, occupied));
  return [sideBySide(frameOf(keyTable.take(pickRows(groups, occupied))), keys.length, results)];
}
