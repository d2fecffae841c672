/**
 * Carries out one node's tasks of one join.
 *
 * Call the leading side L and the other R. A round adds the rows L⁺ and R⁺, removes L⁻ and R⁻, and keeps the rest:
 *
 *     pairs gained = L⁺ ⋈ R_after  ∪  L_kept ⋈ R⁺
 *     pairs lost   = L⁻ ⋈ R_before ∪  L_kept ⋈ R⁻
 *
 * So each pair is gained or lost once, and none is both. An anchored fold skips L⁻, whose states go with their rows.
 */
import { entryOf, groupBy } from "../../shared/collections.ts";
import { allRows } from "../../shared/columns/rows.ts";
import { type Effort, noEffort } from "../../shared/protocol/effort.ts";
import type { ChunkRef, JoinTask, JoinWork, Operand } from "../../shared/protocol/messages.ts";
import { otherSide } from "../../shared/shapes/shape.ts";
import type { SortedPiece } from "../batch/pieces.ts";
import type { Job } from "../job.ts";
import { chunkOf, liveRows } from "../store/chunk.ts";
import type { Run } from "../store/run.ts";
import { type Collector, Matcher, type Probe } from "./matcher.ts";
import type { Results } from "./results.ts";

export interface Operands {
  run(id: number): Run;
  piece(id: number): SortedPiece;
}

/** The chunks whose existing runs the tasks read. A delta probes with its own rows alone. */
export function storedChunksOf({ tasks, operands, probing }: JoinWork): ChunkRef[] {
  const read = new Set(tasks.flatMap((task) => (probing === "delta" ? [task.stored] : [task.stored, task.probe])));
  return [...read].map((operand) => operands[operand].chunk);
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

export class ChunkJoin {
  private readonly matcher: Matcher;
  private readonly probers = new Map<number, Probers>();

  constructor(
    private readonly work: JoinWork,
    private readonly operands: Operands,
    private readonly results: Results,
    private readonly job: Job,
    effort: Effort = noEffort(),
  ) {
    this.matcher = new Matcher(work.join, effort);
  }

  /** Does the work as it is iterated, in short steps between which the caller may wait or stop. */
  *steps(): Generator<void> {
    const { tasks, operands } = this.work;
    for (const [stored, own] of groupBy(tasks, (task) => task.stored)) yield* this.withChunk(operands[stored], own);
  }

  /** Runs all the tasks that search one chunk, a run at a time, so that each run is brought into the cache once. */
  private *withChunk(stored: Operand, tasks: readonly JoinTask[]): Generator<void> {
    const oldRuns = stored.chunk.runs.map(this.operands.run);
    const after = chunkOf(stored.delta === undefined ? oldRuns : [...oldRuns, this.operands.piece(stored.delta).run]);
    const probers = tasks.map((task) => entryOf(this.probers, 2 * task.probe + task.side, () => this.probersOf(task)));
    const gaining = probers.flatMap((each) => each.gaining);
    const losing = probers.flatMap((each) => each.losing);
    const { mirrored, lead } = this.work;
    const meetsKept = mirrored || tasks.some((task) => task.side !== lead);

    for (const [index, run] of after.entries()) {
      const isKept = meetsKept && index < oldRuns.length;
      const gained = isKept ? this.results.forStored(stored, run.run, 1) : undefined;
      for (const { probe, collector = gained } of gaining) {
        if (collector) yield* this.matcher.match(probe, run, collector, mirrored ? gained : undefined);
      }
      if (!isKept || losing.length === 0) continue;
      const lost = this.results.forStored(stored, run.run, -1);
      for (const { probe } of losing) if (probe.side !== lead) yield* this.matcher.match(probe, run, lost);
    }
    for (const { probe, collector } of losing) {
      if (collector) for (const run of chunkOf(oldRuns)) yield* this.matcher.match(probe, run, collector);
    }
  }

  private probersOf({ probe: index, side }: JoinTask): Probers {
    const { operands, lead, probing, mirrored, stride = 1 } = this.work;
    const { matcher, results } = this;
    const operand = operands[index];
    const gain = (run: Run, rows = allRows(run.table.length)): Prober => ({
      probe: matcher.probe(run.table, side, stride > 1 ? rows.filter((_, i) => i % stride === 0) : rows),
      collector: side === lead ? results.forProbe(operand, run) : undefined,
    });
    if (operand.delta === undefined) {
      const stale = probing === "stale" ? this.job.stale.get(operand.target?.copy ?? 0) : undefined;
      const runs = chunkOf(operand.chunk.runs.map(this.operands.run)).filter(({ run }) => !stale || stale.has(run.id));
      return { gaining: runs.map((live) => gain(live.run, stale?.get(live.run.id) ?? liveRows(live))), losing: [] };
    }
    const { run, removed } = this.operands.piece(operand.delta);
    const losing: Prober[] = [];
    if (removed && side === lead && results.forRemoved) {
      losing.push({ probe: matcher.probe(removed, side), collector: results.forRemoved });
    }
    if (removed && (side !== lead || mirrored)) losing.push({ probe: matcher.probe(removed, otherSide(lead)) });
    return { gaining: run.table.length > 0 ? [gain(run)] : [], losing };
  }
}
