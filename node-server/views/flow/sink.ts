import { sumOf } from "../../../shared/base/collections.ts";
import { applySteps } from "../../../shared/compute/plan/steps.ts";
import type { Frame } from "../../../shared/data/columns/frame.ts";
import type { Outlet, Sign } from "../../../shared/wire/protocol/messages.ts";
import type { Job } from "../../jobs/index.ts";
import { AggregationSink } from "./aggregation-sink.ts";
import type { Outbox, Shipment, Sink } from "./deliver.ts";
import { MaterialisationSink } from "./materialisation-sink.ts";
import { pendingOf } from "./pending.ts";

export function sinkOf(outlet: Outlet, job: Job): Sink {
  const { name, steps, end } = outlet;
  const sink = end.kind === "aggregation" ? new AggregationSink(end) : new MaterialisationSink(end, name, job);
  return {
    add: (frame, sign) =>
      pendingOf(job).faults.offer(frame, sign, outlet, (rows) => {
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
