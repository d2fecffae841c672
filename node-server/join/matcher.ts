import type { Stepwise } from "../../shared/base/runtime/stepwise.ts";
import { briefly } from "../../shared/base/workspace.ts";
import { rowsWhere } from "../../shared/compute/expressions/evaluate.ts";
import { allOf, type Expression, shiftColumns } from "../../shared/compute/expressions/expression.ts";
import { boundsIn, mirrored as mirroredBound } from "../../shared/compute/plan/bounds.ts";
import { type JoinSpec, RIGHT } from "../../shared/compute/plan/join-spec.ts";
import { failAtRow, type RowNaming } from "../../shared/compute/plan/naming.ts";
import type { Computing, Pace } from "../../shared/compute/plan/pace.ts";
import { isSymmetric } from "../../shared/compute/plan/symmetry.ts";
import { type Axis, Neighbourhood, searchAxes } from "../../shared/compute/shapes/neighbourhood.ts";
import { otherSide, type Pairs, type Shape, type Side } from "../../shared/compute/shapes/shape.ts";
import { frameOf } from "../../shared/data/columns/frame.ts";
import { concatRows, pickRows } from "../../shared/data/columns/rows.ts";
import { numbersOf, type Table } from "../../shared/data/columns/table.ts";
import type { Strips } from "../../shared/data/runs/strips.ts";
import type { SortAxes } from "../../shared/data/schema.ts";
import { addEffort, type Effort, noEffort } from "../../shared/wire/protocol/effort.ts";
import type { JoinWork } from "../../shared/wire/protocol/messages.ts";
import type { Job } from "../jobs/index.ts";
import type { LiveRun, Run } from "../storage/index.ts";
import {
  type Collector,
  copied,
  dropIn,
  keepIn,
  keepLive,
  keepOnly,
  type Matches,
  pairFrame,
  slicePairs,
  swapped,
} from "./pairs.ts";
import { Probe } from "./probe.ts";
import { Ring } from "./ring.ts";
import type { OnCandidates, Search } from "./search.ts";
import { sweep } from "./sweep.ts";
import { TreeAxes } from "./tree-axes.ts";
import { type Windows, windowsReaching } from "./windows.ts";

/** How the rows on one side search the other, and what their pairs must still meet. */
interface Way {
  readonly across: readonly [y: Axis, x: Axis];
  /** The same axes, as dimensions of the side that is searched. */
  readonly along: SortAxes;
  readonly treeAxes: TreeAxes;
  /** The shape that spans just those two axes. */
  readonly spanning?: Shape;
  readonly ring?: Ring;
  readonly condition?: Expression;
  readonly pace: Pace;
}

/** Only some of a run's rows: those of an excerpt, or all but those that are flagged as skipped. */
export interface Selection {
  readonly excerpt?: Run;
  readonly skipped?: Uint8Array;
}

/**
 * The join kernel. A sweep lists candidates by two axes, and a few tight loops thin each block of them out:
 * one for each shape, one for deleted rows, and the condition. Pairs exist only a block at a time.
 */
export class Matcher {
  private readonly neighbourhood: Neighbourhood;
  private readonly except?: Neighbourhood;
  private readonly spec: JoinSpec;
  private readonly naming?: RowNaming;
  /** For each side that probes. */
  private readonly ways: Way[];
  /** For each side's filter. */
  private readonly filterPaces: Pace[];

  constructor(
    { join: spec, naming, mirrored }: JoinWork,
    /** What the collectors compute. */
    computing: Computing,
    job: Pick<Job, "paceFor">,
    private readonly effort: Effort,
  ) {
    [this.spec, this.naming] = [spec, naming];
    this.neighbourhood = new Neighbourhood(spec.factors);
    this.except = spec.except && new Neighbourhood(spec.except);
    const paceWith = (condition: Expression | undefined, { all, read }: Computing): Pace =>
      job.paceFor({ all: all.concat(condition ?? []), read: read.concat(condition ?? []) });
    this.filterPaces = spec.inputs.map(({ filter }) => paceWith(filter, { all: [], read: [] }));
    const bounds = boundsIn(spec.condition).map((bound) => (mirrored ? mirroredBound(bound) : bound));
    this.ways = ([1, 0] as const).map((stored) => {
      const { filter, runOrder } = spec.inputs[stored];
      const { axes } = this.neighbourhood;
      const conditions = [filter && shiftColumns(filter, stored * RIGHT), spec.condition];
      const across = searchAxes(axes, stored, runOrder);
      const treeAxes = new TreeAxes(otherSide(stored), across, axes, bounds);
      const condition = allOf(conditions.filter((each) => each !== undefined));
      const ring = Ring.of(spec, across, otherSide(stored));
      const spanning = this.neighbourhood.shapeSpanning(across);
      return {
        across,
        along: [across[0].dimension[stored], across[1].dimension[stored]],
        treeAxes,
        spanning,
        ring,
        condition,
        pace: paceWith(condition, computing),
      };
    });
  }

  /** Those of the given rows of `table` that can be on `side` of a pair. */
  *passing(table: Table, side: Side, rows: Int32Array): Stepwise<Int32Array> {
    const { filter } = this.spec.inputs[side];
    if (!filter) return rows;
    const passed: Int32Array[] = [];
    yield* this.filterPaces[side].cut(frameOf(table, rows), (from, to) => {
      const own = rows.subarray(from, to);
      passed.push(pickRows(own, rowsWhere(filter, frameOf(table, own))));
    });
    yield;
    return concatRows(passed);
  }

  /**
   * The columns of `table` that alone decide a row's partners. Undefined if the join has a condition, which may read
   * others.
   */
  positionsOf(table: Table, side: Side): Float64Array[] | undefined {
    const axes = [...this.neighbourhood.axes, ...(this.except?.axes ?? [])];
    return this.spec.condition ? undefined : axes.map(({ dimension }) => numbersOf(table, dimension[side]));
  }

  /** Prepares rows that are `passing` to look for their partners. */
  probe(table: Table, side: Side, rows: Int32Array): Probe {
    const { across, treeAxes } = this.ways[side];
    return new Probe(table, side, rows, across, treeAxes);
  }

  /** Those of the probe's windows that reach some run of a chunk. */
  reaching(probe: Probe, chunk: readonly LiveRun[]): Windows[] {
    const bounds = [Infinity, -Infinity, Infinity, -Infinity];
    for (const { run } of chunk) {
      const own = this.stripsOf(run, probe.side).bounds;
      for (let end = 0; end < 4; end++) bounds[end] = (end % 2 === 0 ? Math.min : Math.max)(bounds[end], own[end]);
    }
    return windowsReaching(probe.blocks, probe.across[1], bounds);
  }

  private stripsOf(run: Run, probing: Side): Strips {
    const stored = otherSide(probing);
    return run.stripsAlong(this.ways[probing].along, this.spec.inputs[stored].runOrder);
  }

  /**
   * Gives `collector`, step by step, the pairs of `probe` with the live rows of `stored`, and `mirrored` the same pairs
   * swapped. `blocks` are the probe's windows that are `reaching` the run's chunk. Yields the share of that which is
   * done.
   */
  *match(
    probe: Probe,
    blocks: readonly Windows[],
    stored: LiveRun,
    collector: Collector,
    mirrored?: Collector,
    { excerpt, skipped }: Selection = {},
  ): Generator<number> {
    if (stored.run.table.length === 0) return;
    const { treeAxes, spanning, ring, condition, pace } = this.ways[probe.side];
    // A tree would list all that lies in a ring's hole.
    const trees = ring && treeAxes.offsets.length === 0 ? undefined : treeAxes;
    const effort = noEffort();
    const searched = excerpt ?? stored.run;
    const offsets = excerpt?.origin?.offsets;
    const strips = this.stripsOf(searched, probe.side);
    const left = probe.side === 0 ? probe.table : stored.run.table;
    const right = probe.side === 0 ? stored.run.table : probe.table;
    const handOn = (pairs: Pairs): void => {
      if (mirrored && (!condition || isSymmetric(condition))) {
        const matches = { left: pairs.left, right: pairs.right, count: pairs.count, shared: new Map() };
        effort.pairs += 2 * this.collect(left, right, matches, condition, collector);
        this.collect(right, left, swapped(matches), undefined, mirrored);
        return;
      }
      if (mirrored) effort.pairs += this.collect(right, left, swapped(copied(pairs)), condition, mirrored);
      effort.pairs += this.collect(left, right, pairs, condition, collector);
    };
    const waiting: Pairs[] = [];
    const onCandidates: OnCandidates = (probeRows, storedRows, count, areInOutline) => {
      if (offsets) for (let i = 0; i < count; i++) storedRows[i] = offsets[storedRows[i]];
      const pairs =
        probe.side === 0
          ? { left: probeRows, right: storedRows, count }
          : { left: storedRows, right: probeRows, count };
      keepIn(this.neighbourhood, left, right, pairs, areInOutline ? spanning : undefined);
      if (this.except && !(areInOutline && ring)) dropIn(this.except, left, right, pairs);
      if (stored.dead) keepLive(pairs, storedRows, stored.dead);
      if (skipped) keepLive(pairs, storedRows, skipped);
      if (pairs.count === 0) return;
      if (pace.isLight) handOn(pairs);
      else waiting.push(slicePairs(pairs, 0, pairs.count));
    };
    const search: Search = {
      probe,
      strips,
      tree: trees?.treeOf(searched),
      hasFailedGrid: false,
      outline: spanning?.outline,
      ring,
      effort,
      onCandidates,
    };
    for (let block = 0, from = 0; block < blocks.length; ) {
      const next = sweep(blocks[block], from, search);
      const share = block / blocks.length;
      // A sweep cannot pause within a step, so the pairs of one wait until it has ended.
      if (waiting.length > 0) for (const _ of this.inSteps(waiting.splice(0), left, right, pace, handOn)) yield share;
      search.tree ??= trees?.afterSweeping(searched, next - from, effort);
      addEffort(this.effort, effort, 1);
      effort.searches = effort.candidates = effort.pairs = 0;
      from = next < blocks[block].rows.length ? next : 0;
      if (from === 0) block++;
      yield share;
    }
  }

  private *inSteps(
    waiting: readonly Pairs[],
    left: Table,
    right: Table,
    pace: Pace,
    handOn: (pairs: Pairs) => void,
  ): Stepwise<void> {
    for (const pairs of waiting) {
      yield;
      yield* pace.cut(pairFrame(left, right, pairs), (from, to) => handOn(slicePairs(pairs, from, to)));
    }
  }

  /** Returns how many pairs met the condition. */
  private collect(
    left: Table,
    right: Table,
    pairs: Matches,
    condition: Expression | undefined,
    collector: Collector,
  ): number {
    const handOn = (own: Matches): void => {
      if (condition) briefly(() => keepOnly(own, rowsWhere(condition, pairFrame(left, right, own))));
      if (own.count > 0) collector.add(left, right, own);
    };
    try {
      handOn(pairs);
      return pairs.count;
    } catch (error) {
      // The job fails, so it does no harm that the collector gets some pairs twice.
      return failAtRow(error, this.naming, pairFrame(left, right, pairs), (picks) =>
        handOn({ left: pickRows(pairs.left, picks), right: pickRows(pairs.right, picks), count: picks.length }),
      );
    }
  }
}
