/**
 * Carries out one node's tasks of one join.
 *
 * Call the leading side L and the other R. A round adds the rows L⁺ and R⁺, removes L⁻ and R⁻, and keeps the rest:
 *
 *     pairs gained = L⁺ ⋈ R_after  ∪  L_kept ⋈ R⁺
 *     pairs lost   = L⁻ ⋈ R_before ∪  L_kept ⋈ R⁻
 *
 * So each pair is gained or lost once, and none is both. An anchored aggregation skips L⁻, whose states go with their
 * rows.
 */

import { sumOf } from "../../shared/base/collections.ts";
import type { Stepwise } from "../../shared/base/runtime/stepwise.ts";
import { otherSide, type Side } from "../../shared/compute/shapes/shape.ts";
import { sharedRows } from "../../shared/data/columns/rows.ts";
import type { Table } from "../../shared/data/columns/table.ts";
import { rowsOfPart } from "../../shared/data/runs/sort.ts";
import { addEffort, type Effort, noEffort } from "../../shared/wire/protocol/effort.ts";
import type { JoinTask, JoinWork, Operand } from "../../shared/wire/protocol/messages.ts";
import type { Job } from "../jobs/index.ts";
import { chunkOf, liveRows, type Run } from "../storage/index.ts";
import { findCoincident } from "./coincident.ts";
import { Matcher } from "./matcher.ts";
import type { Operands, Search } from "./operands.ts";
import type { Collector } from "./pairs.ts";
import type { Probe } from "./probe.ts";
import type { Results } from "./results.ts";
import type { Windows } from "./windows.ts";

/** A probe, and where its pairs go if it is on the leading side. */
interface Prober {
  readonly probe: Probe;
  readonly collector?: Collector;
  /**
   * Set if each probing row stands for a coincident group. This collector then takes the pairs whose leading row is
   * stored.
   */
  readonly forCoincident?: Collector;
}

/** What one operand probes with, from one side. */
interface Probers {
  readonly gaining: readonly Prober[];
  readonly losing: readonly Prober[];
}

export class ChunkJoin {
  /** What it took to search each operand. */
  readonly effortByOperand: Effort[];
  private readonly matcher: Matcher;
  private readonly probers = new Map<string, Probers>();
  private tasksDone = 0;

  constructor(
    private readonly work: JoinWork,
    private readonly operands: Operands,
    private readonly results: Results,
    private readonly job: Job,
    /** For `probing: "stale"`: the rows that probe, by view copy and run. */
    private readonly stale: ReadonlyMap<number, ReadonlyMap<number, Int32Array>>,
    private readonly effort: Effort = noEffort(),
  ) {
    this.effortByOperand = work.operands.map(noEffort);
    this.matcher = new Matcher(work, results.computing, job, effort);
  }

  /**
   * Runs those of `searches` that belong to this join. It yields after each short step, so that the caller may wait or
   * stop.
   */
  *steps(searches: readonly Search[]): Generator<void> {
    const { operands } = this.work;
    for (const { work, stored, tasks: own } of searches) {
      if (work !== this.work) continue;
      addEffort(this.effortByOperand[stored], this.effort, -1);
      yield* this.withChunk(operands[stored], own);
      this.tasksDone += own.length;
      addEffort(this.effortByOperand[stored], this.effort, 1);
    }
  }

  /** Runs all the tasks that search one chunk, a run at a time, so that each run is brought into the cache once. */
  private *withChunk(stored: Operand, tasks: readonly JoinTask[]): Generator<void> {
    const oldRuns = stored.chunk.runs.map((id) => this.operands.searched(id));
    const after = chunkOf(stored.delta === undefined ? oldRuns : [...oldRuns, this.operands.change(stored.delta).run]);
    const probers: Probers[] = [];
    for (const task of tasks) {
      const key = `${task.probe} ${task.side} ${task.part}`;
      const own = this.probers.get(key) ?? (yield* this.probersOf(task));
      this.probers.set(key, own);
      probers.push(own);
    }
    const reaching = (prober: Prober): (Prober & { blocks: Windows[] })[] => {
      const blocks = this.matcher.reaching(prober.probe, after);
      const { probe, collector, forCoincident } = prober;
      return blocks.length > 0 ? [{ probe, collector, forCoincident, blocks }] : [];
    };
    const gaining = probers.flatMap((each) => each.gaining.flatMap(reaching));
    const losing = probers.flatMap((each) => each.losing.flatMap(reaching));
    const { mirrored, lead } = this.work;
    const meetsKept = mirrored || tasks.some((task) => task.side !== lead);
    // Progress is counted in rows that probe, times the stored rows that they search.
    const total = sumOf(gaining, ({ probe }) => probe.rows.length) * sumOf(after, ({ run }) => run.table.length);
    let done = 0;

    for (const [index, run] of after.entries()) {
      const isKept = meetsKept && index < oldRuns.length;
      const gained = isKept ? this.results.forStored(stored, run.run, 1) : undefined;
      for (const { probe, blocks, collector, forCoincident } of gaining) {
        const forKept = gained && (forCoincident ?? gained);
        const first = collector ?? forKept;
        for (const part of first ? this.matcher.match(probe, blocks, run, first, mirrored ? forKept : undefined) : []) {
          const share = (done + part * probe.rows.length * run.run.table.length) / total;
          this.job.joined = (this.tasksDone + share * tasks.length) / this.work.tasks.length;
          yield;
        }
        done += probe.rows.length * run.run.table.length;
      }
      if (!isKept || losing.length === 0) continue;
      const lost = this.results.forStored(stored, run.run, -1);
      for (const { probe, blocks, forCoincident } of losing)
        if (probe.side !== lead) for (const _ of this.matcher.match(probe, blocks, run, forCoincident ?? lost)) yield;
    }
    for (const { probe, blocks, collector } of losing) {
      if (collector)
        for (const run of chunkOf(oldRuns)) for (const _ of this.matcher.match(probe, blocks, run, collector)) yield;
    }
  }

  private *probersOf(task: JoinTask): Stepwise<Probers> {
    const { operands, lead, probing, mirrored } = this.work;
    const { side } = task;
    const operand = operands[task.probe];
    const gain = (run: Run, rows?: Int32Array): Stepwise<Prober[]> => {
      if (side !== lead) return this.probersFor(task, run.table, side, undefined, rows);
      return this.probersFor(task, run.table, side, (own) => this.results.forProbe(operand, run, own), rows);
    };
    if (operand.delta === undefined) {
      const runs = operand.chunk.runs.map((id) => this.operands.whole(id));
      const stale = this.stale.get(operand.target?.copy ?? 0);
      const gaining: Prober[] = [];
      for (const live of chunkOf(runs)) {
        const rows = stale?.get(live.run.id);
        if (probing !== "stale") gaining.push(...(yield* gain(live.run, liveRows(live))));
        else if (rows) gaining.push(...(yield* gain(live.run.excerpt(rows))));
      }
      return { gaining, losing: [] };
    }
    const { run, removed } = this.operands.change(operand.delta);
    const { forRemoved } = this.results;
    const losing: Prober[] = [];
    if (removed && side === lead && forRemoved)
      losing.push(...(yield* this.probersFor(task, removed, side, () => forRemoved)));
    if (removed && (side !== lead || mirrored))
      losing.push(...(yield* this.probersFor(task, removed, otherSide(lead))));
    return { gaining: run.table.length > 0 ? yield* gain(run) : [], losing };
  }

  /** The probers for the task's part of some rows, which are on `side`. */
  private *probersFor(
    { part }: JoinTask,
    table: Table,
    side: Side,
    collectorFor?: (coincident: readonly Int32Array[]) => Collector | undefined,
    rows = sharedRows(table.length),
  ): Stepwise<Prober[]> {
    const { matcher, results } = this;
    const { stride = 1 } = this.work;
    const own = part ? rowsOfPart(rows, table.length, part[0], part[1]) : rows;
    const passing = yield* matcher.passing(table, side, stride > 1 ? own.filter((_, i) => i % stride === 0) : own);
    const positions = results.forCoincident && matcher.positionsOf(table, side);
    const { coincident, rest } = positions ? findCoincident(positions, passing) : { coincident: [], rest: passing };
    const collector = collectorFor?.(coincident);
    const singly = { probe: matcher.probe(table, side, rest), collector };
    if (coincident.length === 0) return [singly];
    const firsts = Int32Array.from(coincident, (group) => group[0]);
    const forCoincident = results.forCoincident?.(coincident);
    return [singly, { probe: matcher.probe(table, side, firsts), collector, forCoincident }];
  }
}
