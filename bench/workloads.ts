import type { Dataset } from "../datasets/dataset.ts";
import { geo, geoView } from "../datasets/geo.ts";
import { SKY_FIELD, sky } from "../datasets/sky.ts";

/** One view, as arrayview defines it and as a DuckDB user would keep it by hand. In the peer's SQL, `a` and `b` are the two rows of a pair. */
export interface Workload {
  readonly name: string;
  readonly dataset: (seed: number) => Dataset;
  readonly createView?: string;
  readonly view: string;
  readonly peer: {
    /** What tells rows apart. */
    readonly identity: readonly string[];
    /** The two coordinates, how far a shape reaches along each, and the side of a grid cell. */
    readonly x: string;
    readonly y: string;
    readonly reach: readonly [x: number, y: number];
    readonly cell: number;
    /** Further columns that are worth storing, by name. */
    readonly derived: Readonly<Record<string, string>>;
    readonly matches: string;
    readonly aggregates: readonly {
      readonly name: string;
      readonly kind: "count" | "min" | "max";
      readonly of?: string;
    }[];
  };
}

function geoWorkload(name: string, shape: string, radius: number, cell: number, matches: string): Workload {
  const aggregates = [{ name: "cnt", kind: "count" }] as const;
  const peer = {
    identity: ["long", "lat"],
    x: "long",
    y: "lat",
    reach: [radius, radius],
    cell,
    derived: {},
    matches,
    aggregates,
  } as const;
  return { name, dataset: geo, createView: geoView(shape), view: "near", peer };
}

const RADIANS = Math.PI / 180;
const SKY_RADIUS = 1.5 / 3600;
const SKY_CHORD = 2 * Math.sin((SKY_RADIUS * RADIANS) / 2);

export const WORKLOADS: readonly Workload[] = [
  geoWorkload("GEO-box", "LINF(2)", 2, 4, "abs(a.long - b.long) <= 2 AND abs(a.lat - b.lat) <= 2"),
  geoWorkload(
    "GEO-disc",
    "L2(10)",
    10,
    10,
    "(a.long - b.long) * (a.long - b.long) + (a.lat - b.lat) * (a.lat - b.lat) <= 100",
  ),
  {
    name: "SKY",
    dataset: sky,
    view: "history",
    peer: {
      identity: ["id"],
      x: "ra",
      y: "dec",
      reach: [SKY_RADIUS / Math.cos((SKY_FIELD.dec + SKY_FIELD.degrees + 0.01) * RADIANS), SKY_RADIUS],
      cell: 4 * SKY_RADIUS,
      derived: {
        ux: "cos(radians(dec)) * cos(radians(ra))",
        uy: "cos(radians(dec)) * sin(radians(ra))",
        uz: "sin(radians(dec))",
      },
      matches: `${["ux", "uy", "uz"].map((u) => `(a.${u} - b.${u}) * (a.${u} - b.${u})`).join(" + ")} <= ${(SKY_CHORD ** 2).toExponential()}`,
      aggregates: [
        { name: "cnt", kind: "count" },
        { name: "first_seen", kind: "min", of: "time" },
        { name: "faintest", kind: "max", of: "mag" },
      ],
    },
  },
];
