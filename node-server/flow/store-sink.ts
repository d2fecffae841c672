import { entryOf } from "../../shared/collections.ts";
import { type Frame, materialize } from "../../shared/columns/frame.ts";
import type { Sign, StoreEnd } from "../../shared/protocol/messages.ts";
import type { Job } from "../job.ts";
import { Backlog } from "./backlog.ts";
import type { Shipment } from "./deliver.ts";
import type { Sink } from "./sink.ts";

/** Keeps rows for a store until the coordinator comes for them, to route them like any batch. */
export class StoreSink implements Sink {
  readonly heldBytes = 0;

  constructor(
    private readonly end: StoreEnd,
    private readonly name: string,
    private readonly job: Job,
  ) {}

  add(frame: Frame, sign: Sign): void {
    entryOf(this.job.backlogs, this.end.store, () => new Backlog(this.name, this.job)).add(
      materialize(frame, this.end.width),
      sign,
    );
  }

  ship(): Shipment[] {
    return [];
  }
}
