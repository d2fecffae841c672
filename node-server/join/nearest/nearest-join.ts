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
import { roundedUp } from "../../../shared/compute/shapes/neighbourhood.ts";
import { cutRows, NO_ROWS, pickRows, rowsThat } from "../../../shared/data/columns/rows.ts";
import type { KdTree } from "../../../shared/data/runs/kd-tree.ts";
import type { JoinTask, Operand, Outward, Sign } from "../../../shared/wire/protocol/messages.ts";
import { type LiveRun, Run } from "../../storage/index.ts";
import { NodeJoin } from "../node-join.ts";
import type { Collector } from "../pairs.ts";
import type { Rectangle } from "../windows.ts";
import { NearestWalk } from "./nearest-walk.ts";
import type { Points } from "./points.ts";
import { Reaches, ReachingWalk } from "./reaching-walk.ts";
import { type SearchSpec, Seeker } from "./seeker.ts";
import { NearestSpace } from "./space.ts";

const POINTS_PER_STEP = 4096;

/** Some right rows that a batch adds or removes. */
interface Changed {
  readonly run: Run;
  readonly sign: Sign;
  readonly points: Points;
  readonly walk: NearestWalk;
}

export class NearestJoin extends NodeJoin {
  /** By run. The caller fills it in for a step. A run with no matches has none. */
  readonly reaches = new Map<number, Reaches>();
  /** By operand whose kept rows met changes: the farthest reach, in the terms of the axes. */
  readonly farthest = new Map<number, number>();
  private readonly outward: Outward = must(this.work.outward, "a search for the nearest");
  private readonly space = new NearestSpace(this.work.join, this.outward.factor, this.finder.matcher);
  private readonly searchSpec = this.searchSpecOf();
  private readonly seekers = new Map<string, { seeker: Seeker; collector: Collector }[]>();
  private readonly changes = new Map<string, Changed[]>();

  /** The cost within which a row must look, whose last match is at `distance` in the join's unit. */
  limitFor(distance: number): number {
    const { factor, unit } = this.outward;
    return this.space.limitOf(Math.min(this.work.join.factors[factor].shape.values[0][0], distance * unit));
  }

  protected *withChunk(operand: number, tasks: readonly JoinTask[]): Stepwise<void> {
    const stored = this.work.operands[operand];
    const { oldRuns, after } = this.runsOf(stored);
    const [lefts, rights] = [0, 1].map((side) => tasks.filter((task) => task.side === side));
    for (const [i, task] of lefts.entries()) {
      yield* this.seek(task, after);
      this.noteProgress(i + 1);
    }
    const changes: Changed[] = [];
    for (const task of rights) changes.push(...(yield* this.once(this.changes, task, () => this.changesOf(task))));
    if (changes.length === 0) return;
    for (const live of after.slice(0, oldRuns.length)) yield* this.meetKept(operand, stored, live, changes);
  }

  private *seek(task: JoinTask, chunk: readonly LiveRun[]): Stepwise<void> {
    const { space } = this;
    const rectangle = space.rectangleOf(
      chunk.map(({ run }) => run),
      1,
    );
    for (const { seeker, collector } of yield* this.once(this.seekers, task, () => this.seekersOf(task))) {
      const near = seeker.points.near(rectangle, this.outward.radius);
      for (const { run, dead } of near.length > 0 ? chunk : []) {
        const tree = yield* space.treeOf(run, 1);
        if (tree) yield* seeker.search(this.walkIn(tree, dead), run.table, collector, near);
      }
    }
  }

  private searchSpecOf(): SearchSpec {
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
    for (const { run, rows } of this.probingRowsOf(task).gaining) {
      const points = yield* this.space.leftPointsOf(run, rows);
      const limits = new Float64Array(points.rows.length).fill(this.space.limitOf(this.outward.radius));
      this.effort.rows += limits.length;
      const seeker = new Seeker(this.searchSpec, points, limits);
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
          points: this.space.pointsOf(run.table, 1, tree.rows, tree.values),
          walk: this.walkIn(tree, null),
        });
    }
    return changes;
  }

  private *meetKept(operand: number, stored: Operand, live: LiveRun, changes: readonly Changed[]): Stepwise<void> {
    const { space } = this;
    const { run, dead } = live;
    const tree = yield* space.treeOf(run, 0);
    if (!tree) return;
    const reaches = this.reaches.get(run.id) ?? new Reaches(run.table.length).read(() => this.limitFor(Infinity));
    reaches.settle(tree, dead);
    const farthest = space.distanceOf(Math.max(0, reaches.ofNodes[0]));
    this.farthest.set(operand, Math.max(farthest, this.farthest.get(operand) ?? 0));

    const walk = new ReachingWalk(tree, space.rank, space.metric);
    const radius = roundedUp(Math.max(farthest, this.outward.radius));
    const met = yield* this.meeting(walk, reaches, changes, space.rectangleOf([run], 0), radius);
    walk.end(reaches);
    const picks = rowsThat(walk.found.length, (i) => !dead?.[walk.found.at(i)]);
    if (picks.length === 0) return;
    const points = space.pointsOf(run.table, 0, pickRows(walk.found.rows, picks));
    for (const sign of [1, -1] as const) {
      const own = met.filter((changed) => changed.sign === sign);
      if (own.length === 0) continue;
      const seeker = new Seeker(
        this.searchSpec,
        points,
        Float64Array.from(picks, (i) => walk.foundReaches[i]),
      );
      const collector = this.results.forStored(stored, run, sign);
      for (const { walk: within, run: changed } of own)
        yield* seeker.search(within, changed.table, collector, points.near(space.rectangleOf([changed], 1), radius));
    }
  }

  /** Walks from the changed rows that come near. Returns the changes that have such rows. */
  private *meeting(
    walk: ReachingWalk,
    reaches: Reaches,
    changes: readonly Changed[],
    rectangle: Rectangle,
    radius: number,
  ): Stepwise<Changed[]> {
    const met: Changed[] = [];
    for (const changed of changes) {
      const near = changed.points.near(rectangle, radius);
      if (near.length > 0) met.push(changed);
      this.effort.searches += near.length;
      for (const step of cutRows(near, POINTS_PER_STEP)) {
        walk.from(changed.points, step, reaches);
        yield;
      }
    }
    return met;
  }
}
