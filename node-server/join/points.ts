import { borrowFlags, returnFlags } from "../../shared/data/columns/marks.ts";
import { RowList } from "../../shared/data/columns/rows.ts";
import { concatTables, numbersOf, pickColumns, type Table, takeRows } from "../../shared/data/columns/table.ts";
import { hashPlaces } from "../../shared/data/runs/place-filter.ts";
import type { Strips } from "../../shared/data/runs/strips.ts";
import type { RunOrder } from "../../shared/data/schema.ts";
import type { LiveRun } from "../storage/index.ts";
import { searches, WINDOWS_PER_STEP } from "./searches.ts";

/**
 * A run gets a `PlaceFilter` once the searches that found nothing in it reach this share of its rows. By then a filter
 * would have paid for itself.
 */
const SEARCHES_PER_ROW = 1 / 64;

const passed = new Int32Array(WINDOWS_PER_STEP + 1);
const windows = new Float64Array(4 * WINDOWS_PER_STEP);

/** Places by their two sort coordinates, at which rows are looked for. */
export class Points {
  private readonly hashes: Int32Array;

  constructor(
    private readonly ys: Float64Array,
    private readonly xs: Float64Array,
  ) {
    this.hashes = hashPlaces(ys, xs);
  }

  /** The live rows at the points, each once. The points that have any are added to `met`. */
  rowsIn({ run, dead }: LiveRun, runOrder: RunOrder, met?: RowList): Int32Array {
    const { ys, xs, hashes } = this;
    const strips = run.stripsAlong(runOrder.sortAxes, runOrder);
    const found = new Found(strips, dead, met);
    for (let from = 0; from < xs.length && run.table.length > 0; from += WINDOWS_PER_STEP) {
      const filter = run.searchesInVain >= SEARCHES_PER_ROW * run.table.length ? run.filterOf(strips) : undefined;
      const to = Math.min(from + WINDOWS_PER_STEP, xs.length);
      const count = filter ? filter.sift(hashes, from, to, passed) : to - from;
      for (let i = 0; i < count; i++) {
        const point = filter ? passed[i] : (passed[i] = from + i);
        windows[4 * i] = windows[4 * i + 1] = ys[point];
        windows[4 * i + 2] = windows[4 * i + 3] = xs[point];
      }
      if (count > 0) run.searchesInVain += found.search(windows.subarray(0, 4 * count));
    }
    return found.finish();
  }
}

/** The places of some rows of some tables. */
export function pointsOf(parts: readonly { table: Table; rows: Int32Array }[], { sortAxes }: RunOrder): Points {
  const places = concatTables(parts.map(({ table, rows }) => takeRows(pickColumns(table, sortAxes), rows)));
  return new Points(numbersOf(places, 0), numbersOf(places, 1));
}

class Found {
  private readonly rows = new RowList();
  /** 1 for each row that has been listed. */
  private seen?: Uint8Array;

  constructor(
    private readonly strips: Strips,
    private readonly dead: Uint8Array | null,
    private readonly met?: RowList,
  ) {}

  finish(): Int32Array {
    const { dead, seen, strips } = this;
    const { rows } = this.rows;
    if (seen) returnFlags(seen, strips.xs.length, [rows]);
    let count = 0;
    for (let i = 0; i < rows.length; i++) if (dead === null || dead[rows[i]] === 0) rows[count++] = rows[i];
    return rows.subarray(0, count);
  }

  /** Returns how many searches found nothing. */
  search(ranges: Float64Array): number {
    const { strips } = this;
    let inVain = 0;
    const { xs, ys } = strips;
    for (let from = 0; 4 * from < ranges.length; ) {
      from = searches.list(strips, ranges, from);
      const { places, ends, count } = searches;
      for (let i = 0; i < count; i++) {
        const y = ranges[4 * searches.windows[i]];
        const x = ranges[4 * searches.windows[i] + 2];
        let row = places[i];
        while (row < ends[i] && xs[row] === x && ys[row] !== y) row++;
        if (row === ends[i] || xs[row] !== x) {
          inVain++;
          continue;
        }
        this.met?.push(passed[searches.windows[i]]);
        const seen = (this.seen ??= borrowFlags(xs.length));
        // An earlier point at this place may have listed them all.
        for (const isListed = seen[row] === 1; !isListed && row < ends[i] && xs[row] === x; row++) {
          if (ys[row] !== y) continue;
          seen[row] = 1;
          this.rows.push(row);
        }
      }
    }
    return inVain;
  }
}
