/**
 * Rows that look for their partners, and the choice of how they search a run.
 *
 * A sweep narrows by two axes. If a third is bounded too, a sample of the rows shows how many candidates lie outside
 * their range along it. Once that has cost a run more than sorting it would, both sides are cut into tiers
 * (`shared/data/runs/tiers.ts`), and only tiers that lie within reach of each other are swept.
 */
import { firstWhere } from "../../shared/base/collections.ts";
import { type Axis, offsetsFrom, ROUNDING_SLACK } from "../../shared/compute/shapes/neighbourhood.ts";
import { otherSide, type Side } from "../../shared/compute/shapes/shape.ts";
import { GOLDEN_RATIO } from "../../shared/data/columns/buckets.ts";
import { numbersOf, type Table } from "../../shared/data/columns/table.ts";
import { type Tier, tiersOf } from "../../shared/data/runs/tiers.ts";
import { noEffort } from "../../shared/wire/protocol/effort.ts";
import type { Run, Tiering } from "../storage/index.ts";
import { type Search, sweep } from "./sweep.ts";
import { type Windows, windowsOf } from "./windows.ts";

const [ROWS_PER_SAMPLED, MOST_SAMPLED] = [16, 64];
/** A row searches several tiers, which costs as much as so many candidates. */
const LEAST_WASTE = 12;
/** What cutting a run into tiers costs for each of its rows, in candidates. */
const TIERING_COST = 8;

/** The axes by which one side searches the other. */
export interface SearchAxes {
  readonly across: readonly [y: Axis, x: Axis];
  readonly depth?: Axis;
}

export class Probe {
  private blocks?: Windows[];
  private sample?: { readonly blocks: Windows[]; readonly length: number };
  private tiers?: Tier<Windows[]>[];

  constructor(
    readonly table: Table,
    readonly side: Side,
    readonly rows: Int32Array,
    private readonly axes: SearchAxes,
  ) {}

  /** Lists the candidates in `run`, step by step. Yields the share of that which is done. */
  *sweep(run: Run, search: Search): Generator<number> {
    const { depth } = this.axes;
    if (depth && this.rows.length > 0 && this.gainsFromTiers(run, search, depth))
      return yield* this.sweepTiers(run, search, depth);
    const blocks = (this.blocks ??= this.windowsOf(this.rows));
    for (const block of sweep(blocks, search)) yield block / blocks.length;
  }

  private gainsFromTiers(run: Run, search: Search, depth: Axis): boolean {
    const { rows, side } = this;
    const sample = (this.sample ??= this.takeSample());
    const [own, others] = [
      numbersOf(this.table, depth.dimension[side]),
      numbersOf(run.table, depth.dimension[otherSide(side)]),
    ];
    const [below, above] = offsetsFrom(depth, side);
    const hasTiers = run.hasTiers(this.tieringOf(search, depth));
    let outside = 0;
    const onCandidates: Search["onCandidates"] = (probeRows, storedRows, count) => {
      for (let i = 0; i < count; i++) {
        const offset = others[storedRows[i]] - own[probeRows[i]];
        outside += +(offset < below) | +(offset > above);
      }
    };
    const isWasteful = (): boolean => outside >= LEAST_WASTE * sample.length;
    const wasted = (): number => run.candidatesWasted + (outside / sample.length) * rows.length;
    const pays = (): boolean => isWasteful() && (hasTiers || wasted() > TIERING_COST * run.table.length);
    for (const _ of sweep(sample.blocks, { ...search, effort: noEffort(), onCandidates })) if (pays()) break;
    const gains = pays();
    if (isWasteful() && !gains) run.candidatesWasted = wasted();
    return gains;
  }

  private *sweepTiers(run: Run, search: Search, depth: Axis): Generator<number> {
    const { side } = this;
    const [below, above] = offsetsFrom(depth, side);
    const stored = run.tiersBy(this.tieringOf(search, depth));
    const values = numbersOf(this.table, depth.dimension[side]);
    const own = (this.tiers ??= tiersOf(values, this.rows, (above - below) / 2, (rows) => this.windowsOf(rows)));
    for (const [done, { low, high, content: blocks }] of own.entries()) {
      const least = low + below - (Math.abs(low) + Math.abs(below)) * ROUNDING_SLACK;
      const most = high + above + (Math.abs(high) + Math.abs(above)) * ROUNDING_SLACK;
      for (
        let at = firstWhere(0, stored.length, (i) => !(stored[i].high < least));
        at < stored.length && !(stored[at].low > most);
        at++
      )
        for (const _ of sweep(blocks, { ...search, strips: stored[at].content })) yield done / own.length;
    }
  }

  /** A stored tier is as thick as a row's range, and one of the rows that probe half as thick. */
  private tieringOf({ strips }: Search, { dimension, extent: [low, high] }: Axis): Tiering {
    return [dimension[otherSide(this.side)], high - low, strips.axes];
  }

  private takeSample(): NonNullable<Probe["sample"]> {
    const { rows } = this;
    const length = Math.min(MOST_SAMPLED, Math.ceil(rows.length / ROWS_PER_SAMPLED));
    const picks = Int32Array.from({ length }, (_, i) => rows[Math.floor(((i * GOLDEN_RATIO) % 1) * rows.length)]);
    return { blocks: this.windowsOf(picks.sort()), length };
  }

  private windowsOf(rows: Int32Array): Windows[] {
    return windowsOf(this.table, rows, this.side, this.axes.across);
  }
}
