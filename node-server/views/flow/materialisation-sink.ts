import { entryOf } from "../../../shared/base/collections.ts";
import { type Frame, materialize } from "../../../shared/data/columns/frame.ts";
import type { MaterialisationEnd, Sign } from "../../../shared/wire/protocol/messages.ts";
import type { Job } from "../../jobs/index.ts";
import { Backlog } from "./backlog.ts";
import type { Shipment, Sink } from "./deliver.ts";
import { pendingOf } from "./pending.ts";

/** Keeps rows for a materialisation until the coordinator comes for them, to route them like any batch. */
export class MaterialisationSink implements Sink {
  readonly heldBytes = 0;

  constructor(
    private readonly end: MaterialisationEnd,
    private readonly name: string,
    private readonly job: Job,
  ) {}

  add(frame: Frame, sign: Sign): void {
    entryOf(pendingOf(this.job).backlogs, this.end.materialisation, () => new Backlog(this.name, this.job)).add(
      materialize(frame, this.end.width),
      sign,
    );
  }

  ship(): Shipment[] {
    return [];
  }
}
