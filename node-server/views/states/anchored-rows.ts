import type { Stepwise } from "../../../shared/base/runtime/stepwise.ts";
import { Aggregator, mapCall, nearestOf } from "../../../shared/compute/aggregates/aggregator.ts";
import { laneColumn } from "../../../shared/compute/aggregates/count.ts";
import { Groups } from "../../../shared/compute/aggregates/groups.ts";
import type { Nearest } from "../../../shared/compute/aggregates/ranking.ts";
import { emptyStates, type States, takeStates } from "../../../shared/compute/aggregates/states.ts";
import { project, rowsWhere } from "../../../shared/compute/expressions/evaluate.ts";
import type { AnchoredSpec } from "../../../shared/compute/plan/aggregation-spec.ts";
import { RIGHT, unmatched } from "../../../shared/compute/plan/join-spec.ts";
import { failAtRow, type RowNaming } from "../../../shared/compute/plan/naming.ts";
import type { Pace } from "../../../shared/compute/plan/pace.ts";
import { type Frame, frameOf, materialize, sideBySide } from "../../../shared/data/columns/frame.ts";
import { allRows, pickRows, RowList } from "../../../shared/data/columns/rows.ts";
import type { Table } from "../../../shared/data/columns/table.ts";

/** Some rows of an anchor's run. The state of `rows[i]` is at `groups[i]`; with no `states`, none has a match. */
export interface RowStates {
  readonly table: Table;
  readonly rows: Int32Array;
  readonly states: States | undefined;
  readonly groups: Int32Array;
}

/** Rows with the states of the grouping's aggregates. */
type Summed = RowStates & { readonly states: States };

/** Reads an anchored aggregation's rows from its states. */
export class AnchoredRows {
  private readonly aggregator: Aggregator;
  private readonly ranking?: Nearest;

  constructor(
    private readonly spec: AnchoredSpec,
    private readonly naming?: RowNaming,
  ) {
    const { nearest, grouping } = spec;
    this.aggregator = new Aggregator(grouping?.aggregates ?? []);
    this.ranking = nearest && nearestOf(nearest);
  }

  /** Gives `take` the rows of `parts`, in steps. Their states must stay as they are until it ends. */
  *read(parts: readonly RowStates[], pace: Pace, take: (frame: Frame) => void): Stepwise<void> {
    // Rows that share a group cannot be read apart.
    if (this.spec.grouping?.unique === false) return yield* pace.runAll(this.frames(parts), take);
    for (const part of parts) {
      yield* pace.cut(frameOf(part.table, part.rows), (from, to) => {
        const [rows, groups] = [part.rows.subarray(from, to), part.groups.subarray(from, to)];
        for (const frame of this.frames([{ ...part, rows, groups: part.groups === part.rows ? rows : groups }]))
          take(frame);
      });
      yield;
    }
  }

  /** `parts` must hold whole groups. The frames read the states lazily, so those must not change while they are in use. */
  frames(parts: readonly RowStates[]): Frame[] {
    const { grouping, keep } = this.spec;
    const { ranking, aggregator } = this;
    const kept = parts
      .map((part) => (keep ? someOf(part, rowsWhere(keep, frameOf(part.table, part.rows))) : part))
      .filter((part) => part.rows.length > 0);
    if (!grouping) return ranking ? kept.map((part) => this.nearestPairs(part, ranking).pairs) : [];
    const keysOf = ({ table, rows }: RowStates): Frame => project(grouping.keys, frameOf(table, rows));
    const withNaming = <Part extends RowStates, T>(part: Part, work: (part: Part) => T): T => {
      try {
        return work(part);
      } catch (error) {
        return failAtRow(error, this.naming, keysOf(part), (picks) => work(someOf(part, picks)));
      }
    };
    const summed = kept.flatMap((part) =>
      withNaming(part, (own) => (ranking ? this.summedNearest(own, ranking) : this.summed(own))),
    );
    const keyCount = grouping.keys.length;
    if (grouping.unique || summed.length === 0)
      return summed.map((part) => sideBySide(keysOf(part), keyCount, aggregator.frame(part.states, part.groups)));
    const groups = new Groups(aggregator);
    for (const part of summed) {
      const keys = withNaming(part, (own) => materialize(keysOf(own), keyCount));
      groups.merge(keys, takeStates(part.states, part.groups));
    }
    return [groups.frame()];
  }

  /** The rows that have matches, with their states; and in an outer join the others, each as paired with NULLs. */
  private summed(part: RowStates): Summed[] {
    const { states } = part;
    const [matched, alone] = byMatch(part);
    const summed = states && matched.rows.length > 0 ? [{ ...matched, states }] : [];
    if (!this.spec.outer || alone.rows.length === 0) return summed;
    const padded = new Aggregator((this.spec.grouping?.aggregates ?? []).map((call) => mapCall(call, unmatched)));
    const groups = allRows(alone.rows.length);
    const own = emptyStates(padded.width, groups.length);
    padded.add(own, frameOf(alone.table, alone.rows), groups);
    return [...summed, { ...alone, states: own, groups }];
  }

  private summedNearest(given: RowStates, ranking: Nearest): Summed[] {
    const part = this.spec.outer ? given : byMatch(given)[0];
    const { pairs, owners } = this.nearestPairs(part, ranking);
    const states = emptyStates(this.aggregator.width, part.rows.length);
    this.aggregator.add(states, pairs, owners);
    return part.rows.length > 0 ? [{ ...part, states, groups: allRows(part.rows.length) }] : [];
  }

  /** Each row with each of its nearest matches, and for each pair the place of its row in `part`. */
  private nearestPairs(part: RowStates, ranking: Nearest): { pairs: Frame; owners: Int32Array } {
    const states = part.states ?? emptyStates(1 + ranking.width, 1);
    const groups = part.states ? part.groups : new Int32Array(part.rows.length);
    const least = Number(this.spec.outer);
    const [owners, ranks] = [new RowList(), new RowList()];
    for (let i = 0; i < groups.length; i++) {
      for (let rank = 0, count = Math.max(least, ranking.keptIn(states, groups[i])); rank < count; rank++) {
        owners.push(i);
        ranks.push(rank);
      }
    }
    const partners = ranking.frame(states, pickRows(groups, owners.rows), ranks.rows);
    const pairs = sideBySide(frameOf(part.table, pickRows(part.rows, owners.rows)), RIGHT, partners);
    return { pairs, owners: owners.rows };
  }
}

function someOf<Part extends RowStates>(part: Part, picks: Int32Array): Part {
  if (picks.length === part.rows.length) return part;
  const rows = pickRows(part.rows, picks);
  return { ...part, rows, groups: part.groups === part.rows ? rows : pickRows(part.groups, picks) };
}

function byMatch(part: RowStates): [matched: RowStates, alone: RowStates] {
  const { states, groups } = part;
  if (!states) return [someOf(part, allRows(0)), part];
  const picks = new Int32Array(groups.length);
  let matched = 0;
  let alone = groups.length;
  const counts = laneColumn(states, 0, groups).values;
  for (let i = 0; i < counts.length; i++) picks[counts[i] > 0 ? matched++ : --alone] = i;
  return [someOf(part, picks.subarray(0, matched)), someOf(part, picks.subarray(matched))];
}
