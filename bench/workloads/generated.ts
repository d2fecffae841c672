import type { Dataset } from "../../datasets/dataset.ts";
import { geo, geoView } from "../../datasets/geo.ts";
import { SKY_FIELD, sky } from "../../datasets/sky.ts";
import { upTo } from "../../shared/base/collections.ts";
import { SEED } from "../harness/data.ts";
import { insertsInto, type Size, type Workload } from "./workload.ts";

function drawnFrom(create: (seed: number) => Dataset) {
  const { array, createArray, createView, fields } = create(SEED);
  const input = async ({ rows, batches, batchRows }: Size) => {
    const dataset = create(SEED);
    const base = dataset.next(rows);
    const tables = upTo(batches).map(() => dataset.next(batchRows));
    return insertsInto(base, tables);
  };
  return { array, createArray, createView, fields, input };
}

export const GEO_BOX: Workload = {
  ...drawnFrom(geo),
  name: "GEO-box",
  view: "near",
  createView: geoView("LINF(2)"),
  identity: ["long", "lat"],
  shape: { kind: "box", radius: 2 },
  cell: 4,
  aggregates: [{ name: "cnt", kind: "count" }],
};

export const GEO_DISC: Workload = {
  ...GEO_BOX,
  name: "GEO-disc",
  createView: geoView("L2(10)"),
  shape: { kind: "disc", radius: 10 },
  cell: 10,
};

const SKY_RADIUS = 1.5 / 3600;

export const SKY: Workload = {
  ...drawnFrom(sky),
  name: "SKY",
  view: "history",
  identity: ["id"],
  shape: { kind: "cap", radius: SKY_RADIUS, highestLatitude: SKY_FIELD.dec + SKY_FIELD.degrees + 0.01 },
  cell: 4 * SKY_RADIUS,
  aggregates: [
    { name: "cnt", kind: "count" },
    { name: "first_seen", kind: "min", of: "time" },
    { name: "faintest", kind: "max", of: "mag" },
  ],
};

export const GENERATED = [GEO_BOX, GEO_DISC, SKY];
