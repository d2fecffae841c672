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
import type { Table } from "../../shared/data/columns/table.ts";
import type { JoinTask } from "../../shared/wire/protocol/messages.ts";
import { chunkOf } from "../storage/index.ts";
import { findCoincident } from "./coincident.ts";
import type { Aim, Match } from "./finder.ts";
import { NodeJoin } from "./node-join.ts";
import type { Collector } from "./pairs.ts";

/** Some rows that probe, and where their pairs go if they are on the leading side. */
interface Prober {
  readonly aim: Aim;
  readonly side: Side;
  readonly rows: number;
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

export class ChunkJoin extends NodeJoin {
  private readonly probers = new Map<string, Probers>();

  /** A run at a time, so that each run is brought into the cache once. */
  protected *withChunk(operand: number, tasks: readonly JoinTask[]): Stepwise<void> {
    const stored = this.work.operands[operand];
    const { oldRuns, after } = this.runsOf(stored);
    const probers: Probers[] = [];
    for (const task of tasks) probers.push(yield* this.once(this.probers, task, () => this.probersOf(task)));
    const reaching = (prober: Prober): { prober: Prober; match: Match }[] => {
      const match = prober.aim(after);
      return match ? [{ prober, match }] : [];
    };
    const gaining = probers.flatMap((each) => each.gaining.flatMap(reaching));
    const losing = probers.flatMap((each) => each.losing.flatMap(reaching));
    const { mirrored, lead } = this.work;
    const meetsKept = mirrored || tasks.some((task) => task.side !== lead);
    // Progress is counted in rows that probe, times the stored rows that they search.
    const total = sumOf(gaining, ({ prober }) => prober.rows) * sumOf(after, ({ run }) => run.table.length);
    let done = 0;

    for (const [index, run] of after.entries()) {
      const isKept = meetsKept && index < oldRuns.length;
      const gained = isKept ? this.results.forStored(stored, run.run, 1) : undefined;
      for (const { prober, match } of gaining) {
        const forKept = gained && (prober.forCoincident ?? gained);
        const first = prober.collector ?? forKept;
        for (const part of first ? match(run, first, mirrored ? forKept : undefined) : []) {
          this.noteProgress((tasks.length * (done + part * prober.rows * run.run.table.length)) / total);
          yield;
        }
        done += prober.rows * run.run.table.length;
      }
      if (!isKept || losing.length === 0) continue;
      const lost = this.results.forStored(stored, run.run, -1);
      for (const { prober, match } of losing)
        if (prober.side !== lead) for (const _ of match(run, prober.forCoincident ?? lost)) yield;
    }
    for (const { prober, match } of losing) {
      if (prober.collector) for (const run of chunkOf(oldRuns)) for (const _ of match(run, prober.collector)) yield;
    }
  }

  private *probersOf(task: JoinTask): Stepwise<Probers> {
    const { operands, lead, mirrored } = this.work;
    const { results } = this;
    const { side } = task;
    const { gaining: added, losing: removed } = this.probingRowsOf(task);
    const [gaining, losing]: Prober[][] = [[], []];
    for (const { run, rows } of added) {
      const collectorFor = (coincident: readonly Int32Array[]): Collector | undefined =>
        side === lead ? results.forProbe(operands[task.probe], run, coincident) : undefined;
      gaining.push(...(yield* this.probersFor(run.table, rows, side, collectorFor)));
    }
    if (removed && side === lead && results.forRemoved)
      losing.push(...(yield* this.probersFor(removed.table, removed.rows, side, () => results.forRemoved)));
    if (removed && (side !== lead || mirrored))
      losing.push(...(yield* this.probersFor(removed.table, removed.rows, otherSide(lead))));
    return { gaining, losing };
  }

  private *probersFor(
    table: Table,
    rows: Int32Array,
    side: Side,
    collectorFor?: (coincident: readonly Int32Array[]) => Collector | undefined,
  ): Stepwise<Prober[]> {
    const { finder, results } = this;
    const passing = yield* finder.matcher.passing(table, side, rows);
    const positions = results.forCoincident && finder.matcher.positionsOf(table, side);
    const { coincident, rest } = positions ? findCoincident(positions, passing) : { coincident: [], rest: passing };
    const collector = collectorFor?.(coincident);
    const proberOf = (own: Int32Array, forCoincident?: Collector): Prober => {
      return { aim: finder.aim(table, side, own), side, rows: own.length, collector, forCoincident };
    };
    if (coincident.length === 0) return [proberOf(rest)];
    const firsts = Int32Array.from(coincident, (group) => group[0]);
    return [proberOf(rest), proberOf(firsts, results.forCoincident?.(coincident))];
  }
}
