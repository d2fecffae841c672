/**
 * The lab's workloads. Each has its own names, types, view, cluster and pace, so that a model cannot learn a cause by
 * them.
 */

export class Scene {
  constructor(
    readonly array: string,
    readonly axes: readonly [string, string],
    readonly type: "double" | "int64",
    /** Rows lie from 0 to this along each axis. */
    readonly extent: number,
    readonly shape: string,
    readonly nodes: number,
    readonly rows: number,
    readonly batchRows: number,
    readonly pauseMs: number,
    /** The select list and the rest of the view, around its join of `a` with `b`. */
    readonly view: readonly [select: string, rest: string],
    /** The select list of a query that is asked between batches. */
    readonly query?: string,
  ) {}

  get isKeyed(): boolean {
    return this.view !== MEANS;
  }
}

const COUNTS = ["a.id, COUNT(*) AS n", "GROUP BY a.id"] as const;
const EXTREMES = ["a.id, MIN(b.v) AS low, MAX(b.v) AS high", "GROUP BY a.id"] as const;
const MEANS = ["FLOOR(a.v * 20) AS band, AVG(b.v) AS mean", "GROUP BY FLOOR(a.v * 20)"] as const;
const NEAREST = ["a.id, ARG_MIN(b.id, DISTANCE(a, b)) AS nearest", "WHERE a.id <> b.id GROUP BY a.id"] as const;

export const SCENES: readonly Scene[] = [
  new Scene("stars", ["ra", "dec"], "double", 10, "SPHERE(3 arcmin)", 2, 20_000, 800, 200, COUNTS),
  new Scene("towns", ["east", "north"], "int64", 50_000, "L2(300)", 2, 30_000, 1500, 300, EXTREMES, "COUNT(*)"),
  new Scene("probes", ["p", "q"], "double", 1, "LINF(0.005)", 3, 15_000, 500, 150, MEANS),
  new Scene("quakes", ["lon", "lat"], "double", 4, "SPHERE(2 km)", 2, 25_000, 600, 250, NEAREST, "MAX(v)"),
  new Scene("pixels", ["i", "j"], "int64", 2000, "L1(12)", 3, 40_000, 2000, 300, COUNTS, "AVG(v)"),
  new Scene("buoys", ["lon", "lat"], "double", 60, "SPHERE(40 km)", 2, 12_000, 400, 120, MEANS, "SUM(v)"),
  new Scene("cabs", ["x", "y"], "double", 9000, "BOX(-40:60, -50:50)", 2, 35_000, 1000, 200, EXTREMES),
  new Scene("trees", ["u", "w"], "int64", 100_000, "LINF(700)", 3, 18_000, 700, 250, NEAREST),
  new Scene("sparks", ["x", "y"], "double", 500, "L1(4)", 2, 22_000, 1200, 180, MEANS, "MIN(v)"),
  new Scene("galaxies", ["ra", "dec"], "double", 2, "SPHERE(40 arcsec)", 3, 28_000, 900, 220, EXTREMES, "COUNT(*)"),
  new Scene("wells", ["col", "line"], "int64", 8000, "L2(45)", 2, 45_000, 1800, 280, COUNTS),
  new Scene("phones", ["lon", "lat"], "double", 0.5, "SPHERE(300 m)", 2, 16_000, 550, 160, MEANS, "STDDEV(v)"),
];

export function joinOf({ array, axes: [x, y] }: Scene, shape: string): string {
  return `FROM ${array} a SIMILARITY JOIN ${array} b ON a.${x} = b.${x} AND a.${y} = b.${y} WITH SHAPE ${shape}`;
}

/** `cells` declares a grid with so many along each axis. */
export function createArray({ array, axes, type, extent, isKeyed }: Scene, cells?: number): string {
  const length = cells === undefined ? "" : `,${type === "double" ? extent / cells : Math.ceil(extent / cells)}`;
  const dimensions = axes.map((axis) => `${axis}:${type}=0,${extent}${length}`).join("; ");
  return `CREATE ARRAY ${array} <id:int64, v:double, note:string> [${dimensions}] ${isKeyed ? "KEY (id)" : "DUPLICATES"}`;
}

export function createView(scene: Scene): string {
  const [select, rest] = scene.view;
  return `CREATE ARRAY VIEW ${scene.array}_near AS SELECT ${select} ${joinOf(scene, scene.shape)} ${rest}`;
}
