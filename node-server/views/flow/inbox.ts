import { entryOf } from "../../../shared/base/collections.ts";
import { bytesOfStates, type States } from "../../../shared/compute/aggregates/states.ts";
import { decodeTable } from "../../../shared/data/columns/encoding.ts";
import { bytesOf, type Table } from "../../../shared/data/columns/table.ts";
import type { Delivery, DeliveryPart } from "../../../shared/wire/protocol/messages.ts";
import type { Job } from "../../jobs/index.ts";
import { plainForm, type Spillable } from "../../memory/index.ts";

/** The bulk of a delivery. */
export interface Load {
  readonly states: States;
  /** For each state, its row's offset in the run, or else its key. */
  readonly addresses: Int32Array | Table;
}

/** One part of a delivery, whose states begin at `start` in the load. Each part is an owner of the load. */
export interface Arrival {
  readonly part: DeliveryPart;
  readonly load: Spillable<Load>;
  readonly start: number;
}

const LOAD = plainForm<Load>(
  ({ states, addresses }) =>
    bytesOfStates(states) + (addresses instanceof Int32Array ? addresses.byteLength : bytesOf(addresses)),
);

/**
 * The partial results that wait for one aggregation's merge. A batch may touch every row of a view, so they can spill.
 */
export class Inbox {
  /** By copy, and then by run. */
  readonly arrivals = new Map<number, Map<number, Arrival[]>>();

  add({ parts, states, groups }: Delivery, job: Job): void {
    const addresses = "keys" in groups ? decodeTable(groups.keys) : groups.offsets;
    const load = job.spillable({ states, addresses }, LOAD);
    let start = 0;
    for (const part of parts) {
      const byRun = entryOf(this.arrivals, part.copy, () => new Map<number, Arrival[]>());
      entryOf(byRun, part.run, () => []).push({ part, load: load.share(), start });
      start += part.count;
    }
    load.free();
  }
}
