/**
 * Turns one view's tasks into partial results.
 *
 * Call the leading side L and the other R. A slice adds the rows L⁺ and R⁺, removes L⁻ and R⁻, and keeps the rest:
 *
 *     pairs gained = L⁺ ⋈ R_after  ∪  L_kept ⋈ R⁺
 *     pairs lost   = L⁻ ⋈ R_before ∪  L_kept ⋈ R⁻
 *
 * So each pair is gained or lost once, and none is both. An anchored view skips L⁻, whose states go with their rows.
 */
import { entryOf, groupBy } from "../../shared/collections.ts";
import { leadingSide } from "../../shared/plan/view-spec.ts";
import type { Delivery, JoinTask, Operand, ViewWork } from "../../shared/protocol/messages.ts";
import { otherSide, type Side } from "../../shared/shapes/shape.ts";
import type { StagedPiece } from "../batch/stage.ts";
import type { Job } from "../job.ts";
import { chunkOf, type LiveRun, liveRows } from "../store/chunk.ts";
import type { Run } from "../store/run.ts";
import { AnchoredResults } from "./anchored-results.ts";
import { GroupedResults } from "./grouped-results.ts";
import { type Collector, Matcher, type Probe } from "./matcher.ts";
import type { Results } from "./results.ts";

export interface Operands {
  run(id: number): Run;
  piece(id: number): StagedPiece;
}

/** The partial results of `work`, by the node that is to merge them. */
export async function joinForView(work: ViewWork, operands: Operands, job: Job): Promise<Map<number, Delivery>> {
  const results = work.spec.anchor ? new AnchoredResults(work, work.spec.anchor.side) : new GroupedResults(work);
  const join = new ViewJoin(work, operands, results, job);
  for (const [stored, tasks] of groupBy(work.tasks, (task) => task.stored))
    await join.withChunk(work.operands[stored], tasks);
  return results.finish();
}

/** A probe, and where its pairs go if it is on the leading side. */
interface Prober {
  readonly probe: Probe;
  readonly collector?: Collector;
}

/** What one operand probes with, from one side. */
interface Probers {
  readonly gaining: readonly Prober[];
  readonly losing: readonly Prober[];
}

class ViewJoin {
  private readonly matcher: Matcher;
  private readonly lead: Side;
  private readonly probers = new Map<number, Probers>();

  constructor(
    private readonly work: ViewWork,
    private readonly operands: Operands,
    private readonly results: Results,
    private readonly job: Job,
  ) {
    this.matcher = new Matcher(work.spec.join);
    this.lead = leadingSide(work.spec);
  }

  /** Runs all the tasks that search one chunk, a run at a time, so that each run is brought into the cache once. */
  async withChunk(stored: Operand, tasks: readonly JoinTask[]): Promise<void> {
    const oldRuns = stored.chunk.runs.map(this.operands.run);
    const after = chunkOf(stored.delta === undefined ? oldRuns : [...oldRuns, this.operands.piece(stored.delta).run]);
    const probers = tasks.map((task) => entryOf(this.probers, 2 * task.probe + task.side, () => this.probersOf(task)));
    const gaining = probers.flatMap((each) => each.gaining);
    const losing = probers.flatMap((each) => each.losing);
    const { mirrored } = this.work;
    const meetsKept = mirrored || tasks.some((task) => task.side !== this.lead);

    for (const [index, run] of after.entries()) {
      const isKept = meetsKept && index < oldRuns.length;
      const gained = isKept ? this.results.forStored(stored, run.run, 1) : undefined;
      for (const { probe, collector } of gaining) {
        const first = collector ?? gained;
        if (first && !this.matchAll(probe, run, first, mirrored ? gained : undefined)) await this.resume();
      }
      if (!isKept || losing.length === 0) continue;
      const lost = this.results.forStored(stored, run.run, -1);
      for (const { probe } of losing) {
        if (probe.side !== this.lead && !this.matchAll(probe, run, lost)) await this.resume();
      }
    }
    for (const { probe, collector } of losing) {
      if (!collector) continue;
      for (const run of chunkOf(oldRuns)) if (!this.matchAll(probe, run, collector)) await this.resume();
    }
  }

  private probersOf({ probe: index, side }: JoinTask): Probers {
    const operand = this.work.operands[index];
    const { matcher, results, lead } = this;
    const gain = (run: Run, rows?: Int32Array): Prober => ({
      probe: matcher.probe(run.table, side, rows),
      collector: side === lead ? results.forProbe(operand, run) : undefined,
    });
    if (operand.delta === undefined) {
      const stale = this.work.probing === "stale" ? this.job.stale.get(operand.target?.copy ?? 0) : undefined;
      const runs = chunkOf(operand.chunk.runs.map(this.operands.run)).filter(({ run }) => !stale || stale.has(run.id));
      return { gaining: runs.map((live) => gain(live.run, stale?.get(live.run.id) ?? liveRows(live))), losing: [] };
    }
    const { run, removed } = this.operands.piece(operand.delta);
    const losing: Prober[] = [];
    if (removed && side === lead && results.forRemoved) {
      losing.push({ probe: matcher.probe(removed, side), collector: results.forRemoved });
    }
    if (removed && (side !== lead || this.work.mirrored))
      losing.push({ probe: matcher.probe(removed, otherSide(lead)) });
    return { gaining: run.table.length > 0 ? [gain(run)] : [], losing };
  }

  private unfinished?: () => boolean;

  /** Matches a probe with a run. Returns false if it stopped because the job's turn is over; `resume` does the rest. */
  private matchAll(probe: Probe, run: LiveRun, collector: Collector, mirrored?: Collector, from = 0): boolean {
    for (let block = from; block < probe.blocks.length; block++) {
      this.matcher.match(probe, probe.blocks[block], run, collector, mirrored);
      if (!this.job.turnIsOver) continue;
      this.unfinished = () => this.matchAll(probe, run, collector, mirrored, block + 1);
      return false;
    }
    return true;
  }

  private async resume(): Promise<void> {
    do await this.job.pause();
    while (this.unfinished?.() === false);
  }
}
