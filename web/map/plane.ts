import { ticks } from "d3-array";
import { utcTicks } from "d3-time";
import { between, literal } from "../cluster/sql-text.ts";
import { clamp, duration, toStep, toTime } from "../page/format.ts";
import {
  type Axes,
  type Axis,
  type Camera,
  CELL_PIXELS,
  type Grid,
  type Label,
  MOST_CELLS,
  type Point,
  type Range,
  roundedUp,
  type Space,
  type View,
} from "./space.ts";

const MARGIN = 1.16;
/** Axes of one kind whose spans are within this factor are taken to have one unit, so that circles stay round. */
const LIKE_SPANS = 4;

/** Two axes at right angles, on which the rows lie within `extent`. */
export function plane(axes: Axes, extent: readonly [Range, Range]): Space {
  const spans = extent.map(([low, high], i) => {
    const span = high - low + Number(axes[i].kind === "integer");
    return MARGIN * (span > 0 ? Math.max(span, Math.abs(low) * 1e-11) : Math.max(1, Math.abs(low) * 1e-6));
  });
  const [x, y] = extent.map(([low, high]) => low / 2 + high / 2);
  const isSquare = axes[0].kind === axes[1].kind && Math.max(...spans) <= LIKE_SPANS * Math.min(...spans);
  // Any closer, and a double could not tell one pixel from the next, or one integer would fill the map.
  const closest = [x, y].map((middle, i) =>
    axes[i].kind === "integer"
      ? spans[i] / Math.max(4, Math.abs(middle) * 1e-12)
      : Math.min(1e9, spans[i] / (Math.abs(middle) * 1e-12)),
  );
  const hasIntegers = axes.some(({ kind }) => kind === "integer");
  const mostZoom = Math.max(1, hasIntegers ? Math.max(...closest) : Math.min(...closest));
  return {
    home: { centre: [x, y], zoom: 1 },
    limit: ({ centre, zoom }) => ({
      centre: [clamp(centre[0], x - spans[0], x + spans[0]), clamp(centre[1], y - spans[1], y + spans[1])],
      zoom: clamp(zoom, 0.25, mostZoom),
    }),
    view(camera, width, height) {
      const [across, up] = [spans[0] / width / camera.zoom, spans[1] / height / camera.zoom];
      const both = Math.max(across, up);
      return planeView(axes, camera, isSquare ? [both, both] : [across, up], width, height);
    },
  };
}

/** `units` are the lengths of one pixel along the two axes. */
function planeView(axes: Axes, { centre }: Camera, units: Point, width: number, height: number): View {
  const project = ([x, y]: Point): Point => [
    width / 2 + (x - centre[0]) / units[0],
    height / 2 - (y - centre[1]) / units[1],
  ];
  const sight = [width, height].map((pixels, i): Range => {
    return [centre[i] - (units[i] * pixels) / 2, centre[i] + (units[i] * pixels) / 2];
  });
  return {
    width,
    height,
    project,
    invert: (left, top) => [centre[0] + (left - width / 2) * units[0], centre[1] - (top - height / 2) * units[1]],
    ground: () => rectangle([-1, -1], [width + 1, height + 1]),
    box(x, y) {
      const [padX, padY] = axes.map(({ kind }, i) => (kind === "integer" ? Math.max(0.5, units[i]) : units[i] / 2));
      // A canvas draws in single precision, so far corners are brought near.
      const near = ([left, top]: Point): Point => [clamp(left, -9, width + 9), clamp(top, -9, height + 9)];
      return rectangle(near(project([x[0] - padX, y[1] + padY])), near(project([x[1] + padX, y[0] - padY])));
    },
    graticule() {
      const lines = new Path2D();
      const labels: Label[] = [];
      for (const [x, text] of ticksOf(axes[0], sight[0], width / (axes[0].kind === "time" ? 190 : 120))) {
        const [left] = project([x, 0]);
        lines.moveTo(left, 0);
        lines.lineTo(left, height);
        labels.push({ text, at: [left, height - 10], align: "center" });
      }
      for (const [y, text] of ticksOf(axes[1], sight[1], height / 80)) {
        const [, top] = project([0, y]);
        lines.moveTo(0, top);
        lines.lineTo(width, top);
        labels.push({ text, at: [6, top], align: "left" });
      }
      return { lines, labels };
    },
    grid: () => gridOver(axes, sight, units, Math.max(CELL_PIXELS, Math.sqrt((width * height) / MOST_CELLS))),
    describe: (position) => axes.map((axis, i) => `${axis.name} ${show(axis, position[i], units[i])}`).join(", "),
  };
}

function gridOver(axes: Axes, sight: readonly Range[], units: Point, pixels: number): Grid {
  const [x, y] = axes.map(({ kind, sql }, i) => {
    // Integers lie in the middle of their cells, and every cell holds as many, or the map would have stripes.
    const [size, shift] =
      kind === "integer" ? [Math.ceil(roundedUp(pixels * units[i])), 0.5] : [roundedUp(pixels * units[i]), 0];
    const cellOf = (value: number): number => Math.floor((value + shift) / size);
    const [first, last] = sight[i].map(cellOf);
    return {
      cellOf,
      centreOf: (cell: number) => (cell + 0.5) * size - shift,
      cell: `FLOOR((${sql} + ${literal(shift)}) / ${literal(size)})`,
      where: between(sql, [first * size - shift, (last + 1) * size - shift]),
      size: kind === "time" ? lengthOfTime(size) : toStep(size, size / 10),
    };
  });
  return {
    sql: { row: y.cell, column: x.cell, where: `${x.where} AND ${y.where}` },
    rowOf: y.cellOf,
    columnOf: x.cellOf,
    isStraight: () => true,
    centreOf: (row, column) => [x.centreOf(column), y.centreOf(row)],
    cell: `${x.size} × ${y.size}`,
  };
}

function lengthOfTime(seconds: number): string {
  if (seconds < 120) return duration(1000 * seconds);
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  return seconds < 172_800 ? `${Math.round(seconds / 3600)} h` : `${Math.round(seconds / 86_400)} days`;
}

function ticksOf(axis: Axis, [low, high]: Range, count: number): [number, string][] {
  const values =
    axis.kind === "time"
      ? utcTicks(new Date(low * 1000), new Date(high * 1000), count).map((date) => date.getTime() / 1000)
      : ticks(low, high, count).filter((value) => axis.kind === "real" || Number.isInteger(value));
  const step = values.length > 1 ? values[1] - values[0] : (high - low) / 10;
  return values.map((value) => [value, show(axis, value, step)]);
}

function show({ kind }: Axis, value: number, step: number): string {
  if (kind === "time") return toTime(value, step);
  return toStep(value, kind === "integer" ? Math.max(1, step) : step);
}

function rectangle([left, top]: Point, [right, bottom]: Point): Path2D {
  const path = new Path2D();
  path.rect(left, top, right - left, bottom - top);
  return path;
}
