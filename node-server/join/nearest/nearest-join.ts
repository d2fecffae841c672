/**
 * A join that finds only the pairs which can be among a left row's nearest.
 *
 * Left rows that probe search each stored run outward, by a tree, and stop once they have enough. A change on the right
 * matters to the kept left rows that it lies within the *reach* of, which is the distance of their last match. A tree of
 * their run finds those, by the farthest reach under each of its nodes. They then search the changed rows outward.
 */
import { must } from "../../../shared/base/errors.ts";
import type { Stepwise } from "../../../shared/base/runtime/stepwise.ts";
import { allOf } from "../../../shared/compute/expressions/expression.ts";
import { shapeTestOf } from "../../../shared/compute/plan/join-spec.ts";
import { NO_ROWS } from "../../../shared/data/columns/rows.ts";
import type { KdTree } from "../../../shared/data/runs/kd-tree.ts";
import type { JoinTask, Operand, Outward, Sign } from "../../../shared/wire/protocol/messages.ts";
import { type LiveRun, Run } from "../../storage/index.ts";
import { NodeJoin } from "../node-join.ts";
import type { Collector } from "../pairs.ts";
import { type Quest, Seeker } from "./seeker.ts";
import { NearestSpace, type Points } from "./space.ts";
import { NearestWalk, ReachingWalk } from "./tree-walk.ts";

const POINTS_PER_STEP = 4096;

/** Some right rows that a batch adds or removes. */
interface Changed {
  readonly run: Run;
  readonly sign: Sign;
  readonly points: Points;
  readonly walk: NearestWalk;
}

export class NearestJoin extends NodeJoin {
  /** By run: each kept row's reach, in the join's unit. The caller fills it in for a step. A run with no matches has none. */
  readonly reaches = new Map<number, Float64Array>();
  /** By operand whose kept rows met changes: the farthest reach, in the terms of the axes. */
  readonly farthest = new Map<number, number>();
  private readonly outward: Outward = must(this.work.outward, "a search for the nearest");
  private readonly space = new NearestSpace(this.work.join, this.outward.factor, this.finder.matcher);
  private readonly quest = this.questOf();
  private readonly seekers = new Map<string, { seeker: Seeker; collector: Collector }[]>();
  private readonly changes = new Map<string, Changed[]>();

  protected *withChunk(operand: number, tasks: readonly JoinTask[]): Stepwise<void> {
    const stored = this.work.operands[operand];
    const { oldRuns, after } = this.runsOf(stored);
    const changes: Changed[] = [];
    for (const task of tasks.filter(({ side }) => side === 1))
      changes.push(...(yield* this.once(this.changes, task, () => this.changesOf(task))));
    for (const [index, live] of after.entries()) {
      for (const task of tasks.filter(({ side }) => side === 0)) {
        const tree = yield* this.space.treeOf(live.run, 1);
        for (const { seeker, collector } of yield* this.once(this.seekers, task, () => this.seekersOf(task)))
          if (tree) yield* seeker.search(this.walkIn(tree, live.dead), live.run.table, collector);
      }
      if (changes.length > 0 && index < oldRuns.length) yield* this.meetKept(operand, stored, live, changes);
      this.noteProgress((tasks.length * (index + 1)) / after.length);
    }
  }

  private questOf(): Quest {
    const { join } = this.work;
    const bounded = join.factors.filter(({ shape }) => shape.values.flat().some(Number.isFinite));
    const condition = allOf(bounded.map(shapeTestOf).concat(join.condition ?? []));
    const { all, read } = this.results.computing;
    const pace = this.job.paceFor({ all: all.concat(condition ?? []), read: read.concat(condition ?? []) });
    return { count: this.outward.count, condition, pace, effort: this.effort };
  }

  private walkIn(tree: KdTree, dead: Uint8Array | null): NearestWalk {
    const walk = new NearestWalk(tree, this.space.rank, this.space.metric);
    walk.dead = dead;
    return walk;
  }

  private *seekersOf(task: JoinTask): Stepwise<{ seeker: Seeker; collector: Collector }[]> {
    const seekers = [];
    for (const { run, rows: all } of this.probingRowsOf(task).gaining) {
      const rows = yield* this.finder.matcher.passing(run.table, 0, all);
      const limits = new Float64Array(rows.length).fill(this.space.limitOf(this.outward.radius));
      this.effort.rows += rows.length;
      const seeker = new Seeker(this.quest, this.space.pointsOf(run.table, 0, rows), limits);
      seekers.push({ seeker, collector: this.results.forProbe(this.work.operands[task.probe], run, []) });
    }
    return seekers;
  }

  private *changesOf(task: JoinTask): Stepwise<Changed[]> {
    const { gaining, losing } = this.probingRowsOf(task);
    const runs: [Run, Sign][] = gaining.map(({ run }) => [run, 1]);
    if (losing) runs.push([new Run(0, losing.table, NO_ROWS), -1]);
    const changes: Changed[] = [];
    for (const [run, sign] of runs) {
      const tree = yield* this.space.treeOf(run, 1);
      if (tree)
        changes.push({
          run,
          sign,
          points: this.space.pointsOf(run.table, 1, tree.rows),
          walk: this.walkIn(tree, null),
        });
    }
    return changes;
  }

  private *meetKept(operand: number, stored: Operand, live: LiveRun, changes: readonly Changed[]): Stepwise<void> {
    const { space } = this;
    const { run } = live;
    const tree = yield* space.treeOf(run, 0);
    if (!tree) return;
    const [known, { unit }] = [this.reaches.get(run.id), this.outward];
    const most = this.work.join.factors[this.outward.factor].shape.values[0][0];
    const reachOf = (row: number): number => (known ? Math.min(most, known[row] * unit) : most);
    const limits = new Float64Array(tree.rows.length);
    let farthest = this.farthest.get(operand) ?? 0;
    for (let at = 0; at < limits.length; at++) {
      const reach = live.dead?.[tree.rows[at]] ? -1 : reachOf(tree.rows[at]);
      limits[at] = reach < 0 ? -1 : space.limitOf(reach);
      if (reach > farthest) farthest = reach;
    }
    this.farthest.set(operand, farthest);

    const walk = new ReachingWalk(tree, space.rank, space.metric);
    walk.begin(limits);
    for (const { points } of changes) {
      for (let i = 0; i < points.rows.length; i++) {
        points.start(walk, i);
        walk.visit();
        if (i % POINTS_PER_STEP === 0) yield;
      }
      this.effort.searches += points.rows.length;
    }
    if (walk.found.length === 0) return;
    const points = space.pointsOf(run.table, 0, walk.found.rows);
    for (const sign of [1, -1] as const) {
      const own = changes.filter((changed) => changed.sign === sign);
      if (own.length === 0) continue;
      const seeker = new Seeker(
        this.quest,
        points,
        Float64Array.from(points.rows, (row) => space.limitOf(reachOf(row))),
      );
      const collector = this.results.forStored(stored, run, sign);
      for (const changed of own) yield* seeker.search(changed.walk, changed.run.table, collector);
    }
  }
}
