/**
 * Prices the use of an index in each run, from the run's summary: its counts, a filter of its keys, and *marks*, which
 * are keys at even steps through their order. Say a run of 1,000 rows has the marks 0, 10 and 100. The range 0 to 5 is
 * half of the first of two steps, so it should find 250 rows. That costs about as much as scanning 500, so the index is
 * used.
 */
import { sumOf } from "../../../shared/base/collections.ts";
import { KeyProbes } from "../../../shared/compute/indexes/key-filter.ts";
import { type HashedSought, isNothing, type Key, type KeyRange } from "../../../shared/compute/indexes/sought.ts";
import { type KeySummary, markOf } from "../../../shared/compute/indexes/summary.ts";
import { buildColumn } from "../../../shared/data/columns/column.ts";
import { hashRows } from "../../../shared/data/columns/hash.ts";
import { compareValues } from "../../../shared/data/columns/order.ts";
import { NO_ROWS } from "../../../shared/data/columns/rows.ts";
import type { Need } from "./need.ts";
import { FOUND_ROW_COST } from "./rates.ts";

/** In scanned rows: testing a key against a filter, and one step of a search. */
const PROBE_COST = 0.5;
const STEP_COST = 0.5;
/** If the scan has other filters too, so many rows are assumed to be tried for each that is returned. */
const TRIES_PER_FIRST = 8;

export interface RunSearch {
  readonly sought: HashedSought;
  /** In scanned rows. */
  readonly cost: number;
}

/** Works out, from their summaries alone, what to look for in each run and what that costs. */
export class Search {
  private readonly probes: KeyProbes;
  /** The range from the least to the greatest of the sought keys, if there are any. */
  private readonly hull: KeyRange;

  constructor(private readonly need: Pick<Need, "sought"> & Partial<Need>) {
    const { keys } = need.sought;
    const column = buildColumn(typeof keys[0] === "string" ? "string" : "double", keys.length, (row) => keys[row]);
    this.probes = new KeyProbes(hashRows({ columns: [column], length: keys.length }));
    const [least, most] = [1, -1].map((sign) =>
      keys.reduce((a, b) => (sign * compareValues(a, b) <= 0 ? a : b), keys[0]),
    );
    this.hull = { low: { key: least, isOpen: false }, high: { key: most, isOpen: false } };
  }

  /** Undefined if the run is better scanned. */
  in(summary: KeySummary): RunSearch | undefined {
    const { rows, nulls, distinct } = summary;
    const { first, isFiltered } = this.need;
    if (this.need.sought.keys.length * PROBE_COST > rows) return undefined;
    const sought = this.within(summary);
    if (isNothing(sought)) return { sought, cost: 0 };

    const { hashes, ranges } = sought;
    const rowsIn = (range: KeyRange): number => (rows - nulls) * shareOf(range, summary.marks);
    // Where a key has several marks, it is far more common than the others.
    const common = this.probes.hashes.length === 1 ? rowsIn(this.hull) : 0;
    const ofKeys = hashes.length > 0 ? Math.max(common, (hashes.length * (rows - nulls)) / distinct) : 0;
    const found = ofKeys + sumOf(ranges, rowsIn) + (sought.nulls ? nulls : 0);
    const read = first ? Math.min(found, first.count * first.ends.length * (isFiltered ? TRIES_PER_FIRST : 1)) : found;
    const cost = FOUND_ROW_COST * read + (hashes.length + ranges.length * Math.log2(rows)) * STEP_COST;
    return cost < rows ? { sought, cost } : undefined;
  }

  /** As much of what is sought as the run may hold. */
  private within({ marks, filter, nulls }: KeySummary): HashedSought {
    const { keys, ranges, nulls: wantsNulls } = this.need.sought;
    const mayMeet = ({ low, high }: KeyRange): boolean =>
      marks.length > 0 &&
      (!low || compareValues(markOf(low.key), marks[marks.length - 1]) <= 0) &&
      (!high || compareValues(markOf(high.key), marks[0]) >= 0);
    const { probes, hull } = this;
    return {
      hashes: keys.length === 0 || !mayMeet(hull) ? NO_ROWS : filter ? probes.passing(filter) : probes.hashes,
      ranges: ranges.filter(mayMeet),
      nulls: wantsNulls && nulls > 0,
    };
  }
}

/** The share of a run's keys that lie in a range, if those between two marks are evenly spread. */
function shareOf({ low, high }: KeyRange, marks: readonly Key[]): number {
  if (marks.length < 2) return 1;
  const [from, to] = [low ? placeOf(low.key, low.isOpen, marks) : 0, high ? placeOf(high.key, !high.isOpen, marks) : 1];
  return Math.max(0, to - from);
}

function placeOf(key: Key, isAfter: boolean, marks: readonly Key[]): number {
  const next = marks.findIndex((mark) => Math.sign(compareValues(mark, markOf(key))) >= +isAfter);
  if (next <= 0) return next === 0 ? 0 : 1;
  const between =
    typeof key === "string"
      ? 0.5
      : (Number(key) - Number(marks[next - 1])) / (Number(marks[next]) - Number(marks[next - 1]));
  return (next - 1 + (Number.isFinite(between) ? between : 0.5)) / (marks.length - 1);
}
