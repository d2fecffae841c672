import { namesOf, type Workload } from "../workloads/workload.ts";
import { aggregated, planeMatch, squaredDistance } from "./sql.ts";

const RADIANS = Math.PI / 180;

/**
 * A distance join in DuckDB's SQL. Each row stores the key of its grid cell. One side is expanded to the cells that its
 * shape overlaps, and hash-joined to the other on that key. Rows on a sphere also store their unit vectors.
 *
 * With cells of 10 and a disc of radius 10, the row at (25, 25) is stored under cell (2, 2). As a probe it reaches from
 * 15 to 35 on each axis, so it is repeated for the nine cells from (1, 1) to (3, 3). The exact distance then decides.
 */
export class Grid {
  private readonly x: string;
  private readonly y: string;

  constructor(private readonly workload: Workload) {
    [this.x, this.y] = namesOf(workload.fields);
  }

  /** What a row stores beside its own columns, as a select list. */
  get derived(): string {
    const { x, y } = this;
    const cell = `${this.keyOf(this.cellOf(x), this.cellOf(y))} AS cell`;
    if (this.workload.shape.kind !== "cap") return cell;
    const cosine = `cos(radians(${y}))`;
    return `${cosine} * cos(radians(${x})) AS ux, ${cosine} * sin(radians(${x})) AS uy, sin(radians(${y})) AS uz, ${cell}`;
  }

  /** The order in which rows are stored: by the grid's row, and then by x. */
  get order(): string {
    return `${this.cellOf(this.y)}, ${this.x}`;
  }

  /** Joins probes `a` to rows `b`. */
  get matches(): string {
    const { kind, radius } = this.workload.shape;
    if (kind !== "cap") return `a.probe = b.cell AND ${planeMatch(this.workload)}`;
    const chord = 2 * Math.sin((radius * RADIANS) / 2);
    return `a.probe = b.cell AND ${squaredDistance(["ux", "uy", "uz"])} <= ${(chord ** 2).toExponential()}`;
  }

  /**
   * Each row of the table that passes `filter`, with its rowid as `rid`, once for each cell that its shape overlaps.
   */
  probesOf(table: string, filter = "true"): string {
    const { x, y } = this;
    const { shape, cell } = this.workload;
    const rows = `(SELECT rowid AS rid, * EXCLUDE (cell) FROM ${table} WHERE ${filter}) s`;
    const steps = (reach: number): string => `range(${Math.ceil((2 * reach) / cell) + 1})`;
    const cellY = `${this.cellOf(`${y} - ${shape.radius}`)} + dy`;
    const strips = `${steps(shape.radius)} ys(dy) WHERE ${cellY} <= ${this.cellOf(`${y} + ${shape.radius}`)}`;
    if (this.isWholeSphere)
      return `SELECT s.*, ${this.keyOf(`unnest(${this.cellsAlongParallel})`, cellY)} AS probe FROM ${rows}, ${strips}`;
    const reach = shape.radius / (shape.kind === "cap" ? Math.cos((shape.highestLatitude ?? 0) * RADIANS) : 1);
    const cellX = `${this.cellOf(`${x} - ${reach}`)} + dx`;
    return `SELECT s.*, ${this.keyOf(cellX, cellY)} AS probe FROM ${rows}, ${steps(reach)} xs(dx), ${strips}
      AND ${cellX} <= ${this.cellOf(`${x} + ${reach}`)}`;
  }

  /** For each `rid` among the probes, the aggregates of its matches in the table. */
  aggregatesOf(probes: string, table: string): string {
    return `SELECT a.rid, ${aggregated(this.workload, "b.")} FROM (${probes}) a JOIN ${table} b ON ${this.matches} GROUP BY a.rid`;
  }

  /** Each row of the table, with its aggregates. */
  viewOf(table: string): string {
    return `SELECT s.*, n.* EXCLUDE (rid) FROM ${table} s JOIN (${this.aggregatesOf(this.probesOf(table), table)}) n ON n.rid = s.rowid`;
  }

  private get isWholeSphere(): boolean {
    const { shape } = this.workload;
    return shape.kind === "cap" && shape.highestLatitude === undefined;
  }

  /** A cap spans more longitudes the nearer it is to a pole, and all of them if it holds one. */
  private get cellsAlongParallel(): string {
    const { x, y } = this;
    const { shape, cell } = this.workload;
    const sine = `${Math.sin(shape.radius * RADIANS).toExponential()} / cos(radians(${y}))`;
    const reach = `if(abs(${y}) + ${shape.radius} >= 90, 180, degrees(asin(least(1, ${sine}))) + 1e-9)`;
    const first = this.cellOf(`${x} - ${reach}`);
    return `range(${first}, least(${this.cellOf(`${x} + ${reach}`)} + 1, ${first} + ${360 / cell}))`;
  }

  private cellOf(coordinate: string): string {
    return `floor((${coordinate}) / ${this.workload.cell.toExponential()})::BIGINT`;
  }

  private keyOf(cellX: string, cellY: string): string {
    const around = 360 / this.workload.cell;
    return `(${cellY}) * 1000000 + ${this.isWholeSphere ? `(${cellX} + ${around}) % ${around}` : `(${cellX})`}`;
  }
}
