import { sumOf } from "../../shared/collections.ts";
import type { Frame } from "../../shared/columns/frame.ts";
import { applySteps } from "../../shared/plan/steps.ts";
import type { Outlet, Sign } from "../../shared/protocol/messages.ts";
import type { Job } from "../job.ts";
import type { Outbox, Shipment } from "./deliver.ts";
import { FoldSink } from "./fold-sink.ts";
import { StoreSink } from "./store-sink.ts";

/** Takes weighted rows on their way to a stage of a view. */
export interface Sink extends Outbox {
  /** It must be done with `frame` when it returns, and have taken none of it if it throws. */
  add(frame: Frame, sign: Sign): void;
}

export function sinkOf(outlet: Outlet, job: Job): Sink {
  const { name, steps, end } = outlet;
  const sink = end.kind === "fold" ? new FoldSink(end) : new StoreSink(end, name, job);
  return {
    add: (frame, sign) =>
      job.faults.offer(frame, sign, outlet, (rows) => {
        const passed = applySteps(steps, rows);
        if (passed.length > 0) sink.add(passed, sign);
      }),
    get heldBytes() {
      return sink.heldBytes;
    },
    ship: () => sink.ship(),
  };
}

/** The sinks of one source's outlets. An outlet of a view that is being built takes nothing from the parts yet to come. */
export class Sinks implements Outbox {
  private readonly sinks: readonly Sink[];

  constructor(
    private readonly outlets: readonly Outlet[],
    job: Job,
  ) {
    this.sinks = outlets.map((outlet) => sinkOf(outlet, job));
  }

  add(part: number, frame: Frame, sign: Sign): void {
    for (const [i, sink] of this.sinks.entries()) if (!this.outlets[i].unbuilt?.has(part)) sink.add(frame, sign);
  }

  get heldBytes(): number {
    return sumOf(this.sinks, (sink) => sink.heldBytes);
  }

  ship(): Shipment[] {
    return this.sinks.flatMap((sink) => sink.ship());
  }
}
