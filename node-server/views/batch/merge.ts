/**
 * The merge of a round. The home of each view chunk adds the partial results that were gained to its states, and then
 * takes away those that were lost. A group whose state cannot be worked out in that way is *stale*: it is emptied and
 * reported, and the coordinator has it recomputed from its rows. For `MAX` over the values 4 and 9:
 *
 *     gain 12, lose 9     the maximum is 12
 *     gain 5, lose 9      stale, as the state does not know what came second to 9
 */

import { sumOf } from "../../../shared/base/collections.ts";
import { fail } from "../../../shared/base/errors.ts";
import type { Partial } from "../../../shared/compute/aggregates/aggregate.ts";
import { Aggregator } from "../../../shared/compute/aggregates/aggregator.ts";
import {
  bytesOfStates,
  clearStates,
  emptyStates,
  groupCount,
  partialBytes,
  reserve,
  takeStates,
} from "../../../shared/compute/aggregates/states.ts";
import { encodeTable } from "../../../shared/data/columns/encoding.ts";
import { distinctRows, placesAmong } from "../../../shared/data/columns/marks.ts";
import { NO_ROWS, pickRows, RowList } from "../../../shared/data/columns/rows.ts";
import { sliceRows } from "../../../shared/data/columns/table.ts";
import { inMegabytes, RAISE_MEMORY } from "../../../shared/wire/protocol/memory.ts";
import type { Merge, MergeReply, Stale } from "../../../shared/wire/protocol/messages.ts";
import type { Job } from "../../jobs/index.ts";
import { plainForm, Spillable } from "../../memory/index.ts";
import type { Arrival } from "../flow/inbox.ts";
import type { Before } from "../flow/pending.ts";
import { pendingOf } from "../flow/pending.ts";
import type { CopyStore } from "../states/copy-store.ts";
import { VersionedStates } from "../states/versioned-states.ts";
import { NO_RUN, type StoredStates, type ViewCopy } from "../states/view-copy.ts";

const BEFORE = plainForm<ReadonlyMap<number, Before>>((byRun) =>
  sumOf(byRun.values(), ({ groups, states }) => groups.byteLength + bytesOfStates(states)),
);

/** Merges the partial results that the job's nodes delivered into the view chunks whose home this is. */
export async function mergeDeliveries(merges: readonly Merge[], copies: CopyStore, job: Job): Promise<MergeReply> {
  const stale: Stale[] = [];
  let rowsUpdated = 0;
  for (const merge of merges) {
    const merging = new AggregationMerge(merge, copies, job);
    const inbox = pendingOf(job).inboxes.get(merge.aggregation);
    pendingOf(job).inboxes.delete(merge.aggregation);
    for (const [copy, byRun] of inbox?.arrivals ?? []) {
      job.checkAlive();
      stale.push(...(await merging.into(copies.get(copy), byRun)));
      if (job.turnIsOver) await job.pause();
    }
    rowsUpdated += merging.rowsUpdated;
  }
  for (const lists of pendingOf(job).changedInPlace.values()) rowsUpdated += sumOf(lists, ({ length }) => length);
  pendingOf(job).changedInPlace.clear();
  return { rowsUpdated, stale };
}

/** Works on one view chunk at a time, and on one delivery of those for it, so that all the others may be spilled. */
class AggregationMerge {
  rowsUpdated = 0;
  /** How many rows the stale groups of the copy at hand had. */
  private staleInputs = 0;
  private readonly aggregator: Aggregator;

  constructor(
    private readonly merge: Merge,
    private readonly copies: CopyStore,
    private readonly job: Job,
  ) {
    this.aggregator = new Aggregator(merge.aggregates);
  }

  async into(copy: ViewCopy, byRun: ReadonlyMap<number, readonly Arrival[]>): Promise<Stale[]> {
    const { job } = this;
    const { aggregation, how } = this.merge;
    const targets = [...byRun].map(([run, arrivals]) => {
      const stored = copy.storedFor(run) ?? this.firstStates(copy, run, arrivals[0].part.runRows);
      return { run, arrivals, stored };
    });
    const before = new Map<number, Before>();
    const stale = new Map<number, Int32Array>();
    this.staleInputs = 0;
    const held = targets.map(({ stored }) => stored);
    return Spillable.holding(held, job, async () => {
      for (const { run, arrivals, stored } of targets) {
        try {
          const wanted = how === "repairing" ? (pendingOf(job).stale.get(copy.id)?.get(run) ?? NO_ROWS) : undefined;
          const groups = await this.apply(stored, arrivals, wanted, (overwritten) => before.set(run, overwritten));
          if (groups.length > 0) stale.set(run, groups);
        } finally {
          stored.noteChange();
        }
      }
      job.checkAlive();
      if (how === "watched") pendingOf(job).before.set(copy.id, job.spillable(before, BEFORE));
      if (stale.size === 0) return [];
      pendingOf(job).stale.set(copy.id, stale);
      const [groups, bucket] = [stale.get(NO_RUN), copy.statesOf(NO_RUN)];
      const keys = groups && bucket && encodeTable(bucket.keys.take(groups));
      const count = sumOf(stale.values(), ({ length }) => length);
      return [{ aggregation, copy: copy.id, groups: count, inputs: this.staleInputs, keys }];
    });
  }

  private firstStates(copy: ViewCopy, run: number, rows: number): StoredStates {
    const { job, aggregator } = this;
    this.checkSize(8 * aggregator.width * rows, run);
    const isUnseen = job.made(run) || job.made(copy.id);
    if (job.made(run)) job.onAbort(() => copy.dropStates(run));
    return copy.put(run, new VersionedStates(emptyStates(aggregator.width, rows), isUnseen ? job.id : undefined));
  }

  /**
   * Applies the arrivals to one run's states. Returns the groups that must now be recomputed, whose states it empties.
   * A repair may deliver more groups than those `wanted`, and the others are ignored.
   */
  private async apply(
    stored: StoredStates,
    arrivals: readonly Arrival[],
    wanted: Int32Array | undefined,
    watch: (before: Before) => void,
  ): Promise<Int32Array> {
    const { job, aggregator } = this;
    job.checkAlive();
    const target = stored.value;
    const { run } = arrivals[0].part;
    const bytesBefore = target.currentBytes;
    const checkGrowth = (): void => {
      const bytes = target.currentBytes;
      // States that are too large already, as the node once had more memory, may still shrink.
      if (bytes > bytesBefore) this.checkSize(bytes, run);
    };
    const groupsOf: Int32Array[] = [];
    for (const { part, load, start } of arrivals) {
      const { addresses } = load.peek() ?? (await load.read(job));
      job.checkAlive();
      job.spent.merge.amount += part.count * partialBytes(aggregator.width);
      if (addresses instanceof Int32Array) {
        groupsOf.push(addresses.subarray(start, start + part.count));
        continue;
      }
      groupsOf.push(target.keys.intern(sliceRows(addresses, start, start + part.count)));
      reserve(target.current, target.keys.size);
      checkGrowth();
    }
    const size = groupCount(target.current);
    const touched = groupsOf.length === 1 ? groupsOf[0].slice() : distinctRows(groupsOf, size);
    const groups = wanted ? pickRows(touched, placesAmong(touched, [wanted], size)) : touched;
    this.copies.willChange(stored, groups, job);
    if (this.merge.how === "watched") watch({ groups, states: takeStates(target.current, groups) });
    const early = pendingOf(job).changedInPlace.get(stored);
    this.rowsUpdated += groups.length - (early ? placesAmong(groups, early, size).length : 0);

    const stale = new RowList();
    // Gains go first, as one may replace a lost extreme.
    for (const sign of [1, -1]) {
      for (const [i, { part, load, start }] of arrivals.entries()) {
        if (part.sign !== sign) continue;
        const partial = { groups: groupsOf[i], states: (load.peek() ?? (await load.read(job))).states, start };
        job.checkAlive();
        if (sign === 1) aggregator.merge(target.current, wanted ? onlyFor(wanted, partial, size) : partial);
        else aggregator.retract(target.current, partial, (group) => stale.push(group));
        load.free();
        if (target.current.extras) checkGrowth();
      }
    }
    aggregator.settle(target.current, groups, (group) => stale.push(group));
    const { cells, width } = target.current;
    if (stale.length === 0) return NO_ROWS;
    const occupied = distinctRows([stale.rows], size)
      .filter((group) => cells[group * width] > 0)
      .sort();
    this.staleInputs += sumOf(occupied, (group) => cells[group * width]);
    clearStates(target.current, occupied);
    return occupied;
  }

  private checkSize(bytes: number, run: number): void {
    const { wholeBytes } = this.job.budget;
    if (bytes <= wholeBytes) return;
    const [what, cure] =
      run === NO_RUN ? ["one bucket of groups", "group more coarsely"] : ["one chunk", "make the chunks smaller"];
    fail(
      "limit",
      `in ${this.merge.name}: the states of ${what} are limited to ${inMegabytes(wholeBytes)} on this node; ${cure}, or ${RAISE_MEMORY}`,
    );
  }
}

function onlyFor(wanted: Int32Array, { groups, states, start }: Partial, size: number): Partial {
  const picks = placesAmong(groups, [wanted], size);
  if (picks.length === groups.length) return { groups, states, start };
  const places = picks.map((i) => start + i);
  return { groups: pickRows(groups, picks), states: takeStates(states, places), start: 0 };
}
