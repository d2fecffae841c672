import { cross, range } from "d3-array";
import { contextOf, element } from "../page/dom.ts";
import { counted } from "../page/format.ts";
import { colour, onThemeChange } from "../page/theme.ts";
import { type ColourScale, ramp, SHADES, scaleFor } from "./colour-scale.ts";
import { type Layer, paintWorld } from "./map-canvas.ts";
import type { Cell, Measure } from "./queries.ts";
import type { Grid, Point, View } from "./space.ts";

/** Bounds the time of painting: more pixels than this are taken in blocks. */
const MOST_SAMPLES = { still: 1_000_000, moving: 100_000 };
const STRIDE = 12;
/** Cells are too small to hit, so a pick takes the nearest one within this. */
const REACH_PIXELS = 16;

interface Density {
  readonly grid: Grid;
  readonly measure?: Measure;
  readonly scale: ColourScale;
  /** How many were in sight. */
  readonly rows: number;
  /** By row, then by column. */
  readonly cells: ReadonlyMap<number, ReadonlyMap<number, Cell & { readonly shade: number }>>;
}

export function nameOfMeasure({ aggregate, column }: Measure): string {
  return `${aggregate === "AVG" ? "mean" : "max"} of ${column.name}`;
}

/**
 * Colours each pixel by the cell that it lies in. So the last cells move with the map at once, while better ones are
 * fetched.
 */
export class DensityLayer implements Layer {
  readonly legend = element("p", { class: "scale" });
  private readonly picture = element("canvas");
  private density?: Density;
  /** The positions of the rows that are listed, each of which gets a ring. */
  marks: readonly Point[] = [];

  constructor() {
    onThemeChange(() => this.showLegend());
  }

  clear(): void {
    this.density = undefined;
    this.showLegend();
  }

  /** The count that it returns, and the scale, are of the cells whose centres are in sight. The others are there for a pan. */
  set(view: View, grid: Grid, measure: Measure | undefined, found: readonly Cell[]): number {
    const inSight = found.filter(({ row, column }) => {
      const [left, top] = view.project(grid.centreOf(row, column));
      return left >= 0 && left <= view.width && top >= 0 && top <= view.height;
    });
    const scale = scaleFor(inSight, measure);
    const cells = new Map<number, Map<number, Cell & { shade: number }>>();
    for (const { row, column, count, value } of found) {
      const shade = Number.isFinite(value) ? scale.shadeOf(value) : SHADES;
      cells.set(row, (cells.get(row) ?? new Map()).set(column, { row, column, count, value, shade }));
    }
    const rows = inSight.reduce((sum, { count }) => sum + count, 0);
    this.density = { grid, measure, scale, rows, cells };
    this.showLegend();
    return rows;
  }

  /** The cell with rows that is nearest to a pixel, with a pixel of its own and its place in words. */
  pick(view: View, [left, top]: Point): { grid: Grid; cell: Cell; at: Point; place: string } | undefined {
    const steps = range(-REACH_PIXELS, REACH_PIXELS + 1);
    const offsets = cross(steps, steps).sort((a, b) => Math.hypot(...a) - Math.hypot(...b));
    for (const [right, down] of offsets) {
      const at = [left + right, top + down] as const;
      const position = view.invert(...at);
      const cell = this.cellAt(position);
      if (this.density && position && cell)
        return { grid: this.density.grid, cell, at, place: view.describe(position) };
    }
    return undefined;
  }

  paint(context: CanvasRenderingContext2D, view: View | undefined, isMoving: boolean): void {
    if (!view) return;
    paintWorld(context, view, true, () => {
      const block = Math.ceil(Math.sqrt((view.width * view.height) / MOST_SAMPLES[isMoving ? "moving" : "still"]));
      const image = new ImageData(Math.ceil(view.width / block), Math.ceil(view.height / block));
      const [pixels, palette] = [new Uint32Array(image.data.buffer), this.palette()];
      for (let top = 0; top < image.height; top++) {
        const line = pixels.subarray(top * image.width, (top + 1) * image.width);
        this.paintLine(line, (left) => view.invert((left + 0.5) * block, (top + 0.5) * block), palette);
      }
      this.picture.width = image.width;
      this.picture.height = image.height;
      contextOf(this.picture).putImageData(image, 0, 0);
      context.imageSmoothingEnabled = false;
      context.drawImage(this.picture, 0, 0, image.width * block, image.height * block);
    });
    const rings = new Path2D();
    for (const [left, top] of this.marks.map(view.project)) {
      rings.moveTo(left + 5, top);
      rings.arc(left, top, 5, 0, 2 * Math.PI);
    }
    context.strokeStyle = colour("bad");
    context.lineWidth = 1.5;
    context.stroke(rings);
  }

  read(view: View | undefined, at: Point | undefined): string {
    if (!view || !this.density) return "";
    const { measure, scale, rows, grid } = this.density;
    const position = at && view.invert(...at);
    if (!position) return `${counted(rows, "row")} mapped, in cells of ${grid.cell}`;
    const cell = this.cellAt(position);
    const parts = [view.describe(position), cell ? counted(cell.count, "row") : "no rows"];
    if (cell && measure)
      parts.push(`${nameOfMeasure(measure)} ${cell.shade < SHADES ? scale.show(cell.value) : "NULL"}`);
    return parts.join(" · ");
  }

  /** A projection is slow to invert, so that is done for every few pixels, unless the positions between them bend. */
  private paintLine(line: Uint32Array, positionAt: (left: number) => Point | undefined, palette: Uint32Array): void {
    if (!this.density) return;
    const { grid, cells } = this.density;
    let [row, column, pixel] = [Number.NaN, Number.NaN, 0];
    const paint = (left: number, x: number, y: number): void => {
      const own = grid.rowOf(y);
      const next = grid.columnOf(x, own);
      if (own !== row || next !== column) {
        const cell = cells.get((row = own))?.get((column = next));
        pixel = cell ? palette[cell.shade] : 0;
      }
      line[left] = pixel;
    };
    let from = positionAt(0);
    for (let start = 0; start < line.length; start += STRIDE) {
      const to = positionAt(start + STRIDE);
      if (from && to && grid.isStraight(from, to)) {
        const [right, up] = [(to[0] - from[0]) / STRIDE, (to[1] - from[1]) / STRIDE];
        for (let i = 0; i < STRIDE; i++) paint(start + i, from[0] + i * right, from[1] + i * up);
      } else {
        for (let left = start; left < start + STRIDE; left++) {
          const position = positionAt(left);
          if (position) paint(left, position[0], position[1]);
        }
      }
      from = to;
    }
  }

  private cellAt(position: Point | undefined): (Cell & { readonly shade: number }) | undefined {
    if (!position || !this.density) return undefined;
    const { grid, cells } = this.density;
    const row = grid.rowOf(position[1]);
    return cells.get(row)?.get(grid.columnOf(position[0], row));
  }

  /** A pixel for each shade, and a last one for cells without a value. */
  private palette(): Uint32Array {
    const context = contextOf(element("canvas", { width: `${SHADES + 1}`, height: "1" }));
    const gradient = context.createLinearGradient(0, 0, SHADES, 0);
    for (const [i, stop] of ramp().entries()) gradient.addColorStop(i / (ramp().length - 1), stop);
    context.fillStyle = gradient;
    context.fillRect(0, 0, SHADES, 1);
    context.fillStyle = colour("faint");
    context.fillRect(SHADES, 0, 1, 1);
    return new Uint32Array(context.getImageData(0, 0, SHADES + 1, 1).data.buffer);
  }

  private showLegend(): void {
    this.legend.replaceChildren();
    if (!this.density?.rows) return;
    const { measure, scale } = this.density;
    const bar = element("span", { class: "ramp", role: "img", "aria-label": "to" });
    bar.style.background = `linear-gradient(to right, ${ramp().join(", ")})`;
    const title = element("span", { class: "title" }, measure ? nameOfMeasure(measure) : "rows per cell (log)");
    this.legend.append(title, element("span", {}, scale.ends[0]), bar, element("span", {}, scale.ends[1]));
  }
}
