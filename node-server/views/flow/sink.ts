import { entryOf, sumOf } from "../../../shared/base/collections.ts";
import type { Computing } from "../../../shared/compute/plan/pace.ts";
import { applySteps, computingOf } from "../../../shared/compute/plan/steps.ts";
import type { Frame } from "../../../shared/data/columns/frame.ts";
import { materialize } from "../../../shared/data/columns/frame.ts";
import type { MaterialisationEnd, Outlet, Sign } from "../../../shared/wire/protocol/messages.ts";
import type { Job } from "../../jobs/index.ts";
import { AggregationSink } from "./aggregation-sink.ts";
import { Backlog } from "./backlog.ts";
import type { Outbox, Shipment, Sink } from "./deliver.ts";
import { pendingOf } from "./pending.ts";

/** Applies the steps of each of a source's outlets to the source's changes, and collects the rows that come out. */
export class Sinks implements Outbox {
  readonly computing: Computing;
  /** The sink of each outlet. One that ends in a tap has none, as the job keeps its rows. */
  private readonly sinks: readonly (Sink | undefined)[];

  constructor(
    private readonly outlets: readonly Outlet[],
    private readonly job: Job,
  ) {
    const each = outlets.map(({ steps, end }) => computingOf(steps, end));
    this.computing = { all: each.flatMap(({ all }) => all), read: each.flatMap(({ read }) => read) };
    this.sinks = outlets.map(({ name, end }) => {
      if (end.kind === "tap") return undefined;
      return end.kind === "aggregation" ? new AggregationSink(end) : materialisationSink(end, name, job);
    });
  }

  /**
   * `part` is where in the source the rows lie. A stage that is being built skips the parts that it has yet to read.
   */
  add(frame: Frame, sign: Sign, part?: number): void {
    const pending = pendingOf(this.job);
    for (const [i, outlet] of this.outlets.entries()) {
      if (part !== undefined && outlet.unbuilt?.has(part)) continue;
      const { steps, end } = outlet;
      if (end.kind === "tap") pending.tapOf(end.view).add(end, sign, () => applySteps(steps, frame));
      else
        pending.faults.offer(frame, sign, outlet, (rows) => {
          const passed = applySteps(steps, rows);
          if (passed.length > 0) this.sinks[i]?.add(passed, sign);
        });
    }
  }

  get heldBytes(): number {
    return sumOf(this.sinks, (sink) => sink?.heldBytes ?? 0);
  }

  ship(): Shipment[] {
    return this.sinks.flatMap((sink) => sink?.ship() ?? []);
  }
}

/** Ships nothing: the rows wait in a backlog until the coordinator fetches them, to route them like any batch. */
function materialisationSink({ materialisation, width }: MaterialisationEnd, name: string, job: Job): Sink {
  const backlog = (): Backlog => entryOf(pendingOf(job).backlogs, materialisation, () => new Backlog(name, job));
  return { add: (frame, sign) => backlog().add(materialize(frame, width), sign), heldBytes: 0, ship: () => [] };
}
