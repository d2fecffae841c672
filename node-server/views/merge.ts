import type { Partial } from "../../shared/aggregates/aggregate.ts";
import { Aggregation } from "../../shared/aggregates/aggregation.ts";
import {
  clearStates,
  emptyStates,
  groupCount,
  partialBytes,
  reserve,
  type States,
  takeStates,
} from "../../shared/aggregates/states.ts";
import { entryOf, sumOf } from "../../shared/collections.ts";
import { decodeTable } from "../../shared/columns/from-arrow.ts";
import { allRows, pickRows } from "../../shared/columns/rows.ts";
import { sliceRows, takeRows } from "../../shared/columns/table.ts";
import { encodeTable } from "../../shared/columns/to-arrow.ts";
import type { Delivery, Merge, MergeReply } from "../../shared/protocol/messages.ts";
import type { Job } from "../job.ts";
import type { CopyStore } from "./copy-store.ts";
import type { VersionedStates } from "./versioned-states.ts";
import { NO_RUN, type ViewCopy } from "./view-copy.ts";

/** All that was delivered for one run's states, or for one bucket's. */
interface Inbox {
  readonly copy: ViewCopy;
  readonly run: number;
  readonly gained: Partial[];
  readonly lost: Partial[];
}

/** Merges the partial results that the job's nodes delivered into the view chunks whose home this is. */
export async function mergeDeliveries(merges: readonly Merge[], copies: CopyStore, job: Job): Promise<MergeReply> {
  const stale: MergeReply["stale"][number][] = [];
  let rowsUpdated = 0;
  for (const { fold, aggregates, how } of merges) {
    const aggregation = new Aggregation(aggregates);
    const deliveries = job.deliveries.get(fold) ?? [];
    job.deliveries.delete(fold);
    job.spent.merge.amount += sumOf(deliveries, ({ states }) => groupCount(states) * partialBytes(states.width));
    const staleByCopy = new Map<ViewCopy, Map<number, Int32Array>>();
    for (const [states, inbox] of sortByStates(deliveries, copies, job)) {
      const { copy, run, lost } = inbox;
      const gained = how === "repairing" ? onlyFor(job.stale.get(copy.id)?.get(run), inbox.gained) : inbox.gained;
      const groups = distinctGroups([...gained, ...lost], states.current);
      copies.willChange(copy, states, groups, job);
      if (how === "watched")
        entryOf(job.before, copy.id, () => new Map()).set(run, { groups, states: takeStates(states.current, groups) });
      const staleGroups = apply(aggregation, states.current, gained, lost);
      if (staleGroups.length > 0) entryOf(staleByCopy, copy, () => new Map()).set(run, staleGroups);
      rowsUpdated += groups.length;
      if (job.turnIsOver) await job.pause();
    }
    for (const [copy, byRun] of staleByCopy) {
      const groups = byRun.get(NO_RUN);
      job.stale.set(copy.id, byRun);
      const count = sumOf(byRun.values(), ({ length }) => length);
      stale.push({ fold, copy: copy.id, groups: count, keys: groups && encodeTable(takeRows(copy.keys.keys, groups)) });
    }
  }
  return { rowsUpdated, stale };
}

function sortByStates(deliveries: readonly Delivery[], copies: CopyStore, job: Job): Map<VersionedStates, Inbox> {
  const inboxes = new Map<VersionedStates, Inbox>();
  for (const { parts, states, groups: addresses } of deliveries) {
    const address = "keys" in addresses ? decodeTable(addresses.keys) : addresses.offsets;
    let start = 0;
    for (const { copy: copyId, run, runRows, sign, count } of parts) {
      const copy = copies.get(copyId);
      const end = start + count;
      const groups =
        address instanceof Int32Array ? address.subarray(start, end) : copy.keys.intern(sliceRows(address, start, end));
      let target = copy.statesOf(run);
      if (!target) {
        const unseen = job.made(run) || job.made(copyId);
        target = copy.setStates(run, emptyStates(states.width, runRows), unseen ? job.id : undefined);
        if (job.made(run)) job.onAbort(() => copy.dropStates(run));
      }
      reserve(target.current, copy.keys.size);
      const inbox = entryOf(inboxes, target, () => ({ copy, run, gained: [], lost: [] }));
      (sign === 1 ? inbox.gained : inbox.lost).push({ groups, states, start });
      start = end;
    }
  }
  return inboxes;
}

/** Returns the groups that must be recomputed, and empties them for that. Gains go first, as one may replace a lost extreme. */
function apply(
  aggregation: Aggregation,
  states: States,
  gained: readonly Partial[],
  lost: readonly Partial[],
): Int32Array {
  for (const partial of gained) aggregation.merge(states, partial);
  const stale = new Set<number>();
  for (const partial of lost) aggregation.retract(states, partial, (group) => stale.add(group));
  const occupied = Int32Array.from(stale)
    .filter((group) => states.cells[group * states.width] > 0)
    .sort();
  clearStates(states, occupied);
  return occupied;
}

/** A repair may recompute more groups than it was asked for. */
function onlyFor(wanted: Int32Array | undefined, partials: readonly Partial[]): Partial[] {
  const isWanted = new Set(wanted);
  return partials.map(({ groups, states, start }) => {
    const picks = allRows(groups.length).filter((i) => isWanted.has(groups[i]));
    return {
      groups: pickRows(groups, picks),
      states: takeStates(
        states,
        picks.map((i) => start + i),
      ),
      start: 0,
    };
  });
}

let seen = new Uint8Array(0);

function distinctGroups(partials: readonly Partial[], { cells, width }: States): Int32Array {
  if (partials.length === 1) return partials[0].groups.slice();
  if (seen.length < cells.length / width) seen = new Uint8Array((2 * cells.length) / width);
  const distinct = new Int32Array(sumOf(partials, ({ groups }) => groups.length));
  let count = 0;
  for (const { groups } of partials) {
    for (let i = 0; i < groups.length; i++) {
      distinct[count] = groups[i];
      count += 1 - seen[groups[i]];
      seen[groups[i]] = 1;
    }
  }
  for (let i = 0; i < count; i++) seen[distinct[i]] = 0;
  return distinct.subarray(0, count);
}
