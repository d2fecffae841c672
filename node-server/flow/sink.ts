import type { Frame } from "../../shared/columns/frame.ts";
import { applySteps } from "../../shared/plan/steps.ts";
import type { Outlet, Sign } from "../../shared/protocol/messages.ts";
import type { Job } from "../job.ts";
import type { Shipment } from "./deliver.ts";
import { FoldSink } from "./fold-sink.ts";
import { StoreSink } from "./store-sink.ts";

/** Takes weighted rows on their way to a stage of a view. */
export interface Sink {
  /** It must be done with `frame` when it returns, and have taken none of it if it throws. */
  add(frame: Frame, sign: Sign): void;
  /** The partial results that the rows add up to. */
  finish(): Shipment[];
}

export function sinkOf({ name, steps, end }: Outlet, job: Job): Sink {
  const sink = end.kind === "fold" ? new FoldSink(end) : new StoreSink(end, job);
  return {
    add: (frame, sign) =>
      job.faults.offer(frame, sign, name, (rows) => {
        const passed = applySteps(steps, rows);
        if (passed.length > 0) sink.add(passed, sign);
      }),
    finish: () => sink.finish(),
  };
}

/** The sinks of one source's outlets. An outlet of a view that is being built takes nothing from the parts yet to come. */
export class Sinks {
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

  finish(): Shipment[] {
    return this.sinks.flatMap((sink) => sink.finish());
  }
}
