/**
 * Where each pair has a size of its own, a search must take the largest that its rows can have. So rows are put in
 * *classes* of like size. Most are in the first, and the few very large ones do not widen the search for those.
 */
import { entryOf, keyOf, medianOf, upTo } from "../../shared/base/collections.ts";
import { briefly } from "../../shared/base/workspace.ts";
import { evaluate } from "../../shared/compute/expressions/evaluate.ts";
import type { Expression } from "../../shared/compute/expressions/expression.ts";
import { rowsGauged, type Sizing, type Spans, spansIn } from "../../shared/compute/plan/sizing.ts";
import type { Side } from "../../shared/compute/shapes/shape.ts";
import { asNumbers } from "../../shared/data/columns/column.ts";
import { frameOf } from "../../shared/data/columns/frame.ts";
import { pickRows, rowsByLabel } from "../../shared/data/columns/rows.ts";
import type { Table } from "../../shared/data/columns/table.ts";
import type { Run } from "../storage/index.ts";
import type { Selection } from "./matcher.ts";

/** The first class reaches up to so many times the median size, and each later one so many times as far as the last. */
const [FIRST_RATIO, RATIO] = [3, 4];
const MOST_CLASSES = 8;
const SAMPLED_ROWS = 63;

export interface SizeClass {
  readonly rows: Int32Array;
  readonly spans: Spans;
}

export function classesOf(sizing: Sizing, side: Side, table: Table, rows: Int32Array): SizeClass[] {
  if (rows.length === 0) return [];
  const sides = sizing.sidesFor(side);
  const classOf = (own: Int32Array): SizeClass => ({
    rows: own,
    spans: ([0, 1] as const).map((each) => (sides.includes(each) ? spansIn(sizing.gauges[each], table, own) : [])),
  });
  const weigh = (weight: Expression, own: Int32Array): Float64Array =>
    asNumbers(evaluate(weight, frameOf(table, own))).values;
  const all = classOf(rows);
  const sample = Int32Array.from(upTo(SAMPLED_ROWS), (i) => rows[Math.floor((i * rows.length) / SAMPLED_ROWS)]);
  let levels: Int32Array | undefined;
  for (const each of sides) {
    for (const weight of sizing.weights[each]) {
      const usual = FIRST_RATIO * medianOf([...weigh(weight, sample)], (value) => Math.abs(value) || 0);
      if (sizing.boundOn(weight, each, all.spans) <= usual) continue;
      const raised = (levels ??= new Int32Array(rows.length));
      briefly(() => raiseLevels(raised, weigh(weight, rows), usual));
    }
  }
  const classes = levels ? rowsByLabel(levels, MOST_CLASSES).filter(({ length }) => length > 0) : [];
  return classes.length > 1 ? classes.map((picks) => classOf(pickRows(rows, picks))) : [all];
}

function raiseLevels(levels: Int32Array, weights: Float64Array, usual: number): void {
  // Where most rows have no size, the others are told apart below the largest.
  const unit =
    usual || weights.reduce((most, weight) => Math.max(most, Math.abs(weight) || 0), 0) / RATIO ** (MOST_CLASSES - 1);
  for (let row = 0; row < levels.length; row++) {
    const weight = Math.abs(weights[row]);
    if (!(weight > usual)) continue;
    const level = 1 + Math.max(0, Math.floor(Math.log(weight / unit) / Math.log(RATIO)) || 0);
    levels[row] = Math.max(levels[row], Math.min(MOST_CLASSES - 1, level));
  }
}

export type StoredClass = Selection & Pick<SizeClass, "spans">;

const known = new WeakMap<Run, Map<string, StoredClass[]>>();

/** The classes of the stored runs on one side of a join. A run keeps them. */
export class StoredClasses {
  private readonly key: string;

  /** `join` is all else that its searches read of the rows. */
  constructor(
    private readonly sizing: Sizing,
    private readonly side: Side,
    join: unknown,
  ) {
    this.key = keyOf([sizing.sidesFor(side), join]);
  }

  of(run: Run): StoredClass[] {
    const { sizing, side } = this;
    if (sizing.sidesFor(side).every((each) => sizing.gauges[each].parts.length === 0)) return [{ spans: [[], []] }];
    return entryOf(
      entryOf(known, run, () => new Map()),
      this.key,
      () => this.divide(run),
    );
  }

  /** The first class is searched where it lies, and each other one as an excerpt. */
  private divide(run: Run): StoredClass[] {
    const { sizing, side } = this;
    const { table } = run;
    return classesOf(sizing, side, table, rowsGauged(sizing.gauges[side], table)).map(({ rows, spans }, i) => {
      if (rows.length === table.length) return { spans };
      if (i > 0) {
        const excerpt = run.excerpt(rows);
        excerpt.onGrowth = (bytes) => run.grow(bytes);
        run.grow(excerpt.residentBytes);
        return { spans, excerpt };
      }
      const skipped = new Uint8Array(table.length).fill(1);
      for (const row of rows) skipped[row] = 0;
      run.grow(skipped.length);
      return { spans, skipped };
    });
  }
}
