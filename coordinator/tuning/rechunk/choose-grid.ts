/**
 * Picks a grid from an array's rows and the joins on it. A join must fetch the rows within its reach of a chunk's
 * border, so of the grids whose cells are small enough, the best has lengths in proportion to the reaches. An axis that
 * a join leaves free is never cut, as each cut would double the chunks to search.
 *
 * It starts with one cell and halves the axis that is longest for its reach, until the fullest cell is small enough.
 * For even rows in 80 × 80, reaches of 1 and 4, and at most 30% of the rows in a chunk: 80 × 80, 40 × 80, 20 × 80.
 */
import { upTo } from "../../../shared/base/collections.ts";
import { Neighbourhood } from "../../../shared/compute/shapes/neighbourhood.ts";
import { numberColumn } from "../../../shared/data/columns/column.ts";
import { KeyTable } from "../../../shared/data/columns/key-table.ts";
import { countByLabel } from "../../../shared/data/columns/rows.ts";
import { coordinatesOf, type Table } from "../../../shared/data/columns/table.ts";
import { boxAround } from "../../../shared/data/geometry/box.ts";
import { cellAlong, UNCUT } from "../../../shared/data/geometry/routes.ts";
import type { Dimension } from "../../../shared/data/schema.ts";
import type { Join } from "../../sql/index.ts";

/** A chunk is at least this many times as long as a shape is wide. */
const LEAST_REACHES = 4;
/** If the mean cell would be this much emptier than the fullest, the rows cluster too much for a regular grid. */
const MOST_SKEW = 8;
const MOST_HALVINGS = 64;

/** Along each axis, the widest shape of the joins on the array. Infinite if one leaves it free. */
export function reachesOf(array: number, rank: number, joins: readonly Join[]): number[] {
  const own = joins.flatMap(({ spec, arrays }) => {
    const { axes } = new Neighbourhood(spec.factors);
    return arrays.flatMap((id, side) => {
      const widthAlong = (dimension: number): number =>
        Math.min(
          ...axes.map(({ dimension: pair, extent, longitude }) => {
            if (pair[side] !== dimension) return Infinity;
            return longitude ? 2 * longitude.reach(0) : extent[1] - extent[0];
          }),
        );
      return id === array ? [upTo(rank).map(widthAlong)] : [];
    });
  });
  return upTo(rank).map((axis) => Math.max(0, ...own.map((widths) => widths[axis])));
}

/** `mostShare` is the share of the rows that one chunk may hold. */
export function chooseGrid(
  dimensions: readonly Dimension[],
  sample: Table,
  reaches: readonly number[],
  mostShare: number,
): Dimension[] {
  const withLengths = (lengths: readonly (number | null)[]): Dimension[] =>
    dimensions.map((dimension, axis) => ({ ...dimension, chunkLength: lengths[axis] }));
  const adaptive = withLengths(dimensions.map(() => null));
  if (sample.length === 0) return adaptive;

  const coordinates = coordinatesOf(sample, dimensions.length);
  const { low, high } = boxAround(coordinates);
  const spans = dimensions.map(({ type }, axis) => high[axis] - low[axis] + Number(type !== "double"));
  const isFree = reaches.map((reach) => reach === Infinity);
  const wholes = dimensions.map((each, axis) => (isFree[axis] ? wholeLengthOf(each) : rounded(spans[axis] || 1, each)));
  const lengths = [...wholes];
  for (let halvings = 0; halvings < MOST_HALVINGS; halvings++) {
    const counts = rowsByCell(withLengths(lengths), coordinates);
    const fullest = counts.reduce((a, b) => Math.max(a, b));
    if (fullest <= mostShare * sample.length) {
      const isEven = halvings > 0 && fullest <= (MOST_SKEW * sample.length) / counts.length;
      return withLengths(lengths.map((length, axis) => (isEven || isFree[axis] ? length : null)));
    }
    const halved = lengths.map((length, axis) => rounded(length / 2, dimensions[axis]));
    const canHalve = (axis: number): boolean =>
      spans[axis] > 0 && halved[axis] < lengths[axis] && halved[axis] >= LEAST_REACHES * reaches[axis];
    const byPreference = (a: number, b: number): number =>
      reaches[a] / lengths[a] - reaches[b] / lengths[b] || lengths[b] / wholes[b] - lengths[a] / wholes[a];
    const [axis] = upTo(lengths.length).filter(canHalve).sort(byPreference);
    if (axis === undefined) break;
    lengths[axis] = halved[axis];
  }
  return adaptive;
}

function wholeLengthOf({ low, high }: Dimension): number {
  return low === null || high === null ? UNCUT : Math.min(UNCUT, high - low + 1);
}

/** Rounds a length up to two significant digits. */
function rounded(length: number, { type }: Dimension): number {
  const unit = 10 ** (Math.floor(Math.log10(length)) - 1);
  const short = Number((Math.ceil(length / unit) * unit).toPrecision(2));
  if (!(short > 0 && short < Infinity)) return UNCUT;
  return type === "double" ? short : Math.ceil(short);
}

function rowsByCell(grid: readonly Dimension[], coordinates: readonly Float64Array[]): Int32Array {
  const cells = new KeyTable();
  const columns = grid.map((dimension, axis) =>
    numberColumn(coordinates[axis].map((value) => cellAlong(dimension, value))),
  );
  return countByLabel(cells.intern({ columns, length: coordinates[0].length }), cells.size);
}
