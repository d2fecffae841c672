/** The paper's two schemas, scaled down, each with a view and a sequence of batches. */

import { type Dataset, EVERYWHERE, type Patch } from "../../datasets/dataset.ts";
import { geo } from "../../datasets/geo.ts";
import { ptf } from "../../datasets/ptf.ts";
import { SEQUENCES, type SequenceName } from "../../datasets/sequences.ts";
import { toArrowStream } from "../../formats/arrow/to-arrow.ts";
import { upTo } from "../../shared/base/collections.ts";
import { SEED } from "../harness/data.ts";

/** An array and a view of it, whose first aggregate is `cnt`. */
export interface Schema {
  /** Set if its batches keep hitting a few chunks, or its shape is as wide as a chunk. */
  readonly kind?: "hot" | "wide";
  /** What follows the name in `CREATE ARRAY`. */
  readonly array: string;
  select(array: string): string;
}

export interface Workload extends Schema {
  readonly name: string;
  /** Arrow streams: the rows before the view is made, and then each batch, by default of the workload's own size. */
  data(batches: number, batchRows?: number): { base: Uint8Array; batches: Uint8Array[] };
}

function geoSchema(shape: string, chunk = ""): Schema {
  return {
    array: `<> [long=1,100000${chunk}; lat=1,50000${chunk}]`,
    select: (array) => `SELECT COUNT(*) AS cnt FROM ${array} a SIMILARITY JOIN ${array} b
      ON a.long = b.long AND a.lat = b.lat WITH SHAPE ${shape} GROUP BY a.long, a.lat`,
  };
}

function ptfSchema(shape: string, times: number, timeChunk = "", chunk = "", more = ""): Schema {
  return {
    array: `<mag:double> [time=1,153064${timeChunk}; ra=1,100000${chunk}; dec=1,50000${chunk}]`,
    select: (array) => `SELECT COUNT(*) AS cnt${more} FROM ${array} a SIMILARITY JOIN ${array} b
      ON a.time = b.time AND a.ra = b.ra AND a.dec = b.dec
      WITH SHAPE ${shape} OVER (ra, dec) AND BOX(-${times}:0) OVER (time) GROUP BY a.time, a.ra, a.dec`,
  };
}

/** A family of workloads that differ in where their batches land. */
export interface Family extends Schema {
  readonly dataset: (seed: number) => Dataset;
  readonly rows: number;
  readonly batchRows: number;
}

export const GEO: Family = { ...geoSchema("L2(30)"), dataset: geo, rows: 500_000, batchRows: 10_000 };
export const PTF: Family = { ...ptfSchema("L2(100)", 200), dataset: ptf, rows: 500_000, batchRows: 10_000 };
/** These have shapes as wide as their chunks. */
const GEO_WIDE: Family = { ...geoSchema("L2(250)", ",500"), kind: "wide", dataset: geo, rows: 50_000, batchRows: 4000 };
const PTF_WIDE: Family = {
  ...ptfSchema("L2(500)", 50, ",56", ",1000"),
  kind: "wide",
  dataset: ptf,
  rows: 100_000,
  batchRows: 7000,
};
/** As wide, with fewer pairs for each row and more to send for it. On a slow link, its bytes outweigh its joins. */
const PTF_STATS: Family = {
  ...PTF_WIDE,
  ...ptfSchema(
    "L2(500)",
    14,
    ",14",
    ",1000",
    ", AVG(b.mag) AS mean, STDDEV(b.mag) AS scatter, MIN(b.mag) AS low, MAX(b.mag) AS high",
  ),
};
/** These have large chunks, and all their batches land on `HOT_PATCH`. */
const GEO_HOT: Family = { ...GEO, ...geoSchema("L2(100)", ",2000"), kind: "hot", batchRows: 2000 };
const PTF_HOT: Family = { ...PTF, ...ptfSchema("L2(300)", 200, ",1000", ",25000"), kind: "hot", batchRows: 3000 };
const HOT_PATCH: Patch = [0.4, 0.405];

export function generated(name: string, family: Family, patchOf: (batch: number) => Patch): Workload {
  return {
    ...family,
    name,
    data(batches, batchRows = family.batchRows) {
      const dataset = family.dataset(SEED);
      const next = (rows: number, patch: Patch): Uint8Array => toArrowStream(dataset.fields, dataset.next(rows, patch));
      const base = next(family.rows, EVERYWHERE);
      return { base, batches: upTo(batches).map((batch) => next(batchRows, patchOf(batch))) };
    },
  };
}

function sequencesOf(prefix: string, family: Family, sequences: readonly SequenceName[]): Workload[] {
  return sequences.map((sequence) => generated(`${prefix}-${sequence}`, family, SEQUENCES[sequence]));
}

const ALL: readonly SequenceName[] = ["random", "correlated", "periodic", "drifting"];

/** Many batches of every kind, so that the nodes have compiled all their code before anything is measured. */
export const WARM_UP: readonly Workload[] = [
  ...[GEO, PTF, PTF_WIDE].map((family) =>
    generated("warm-up", { ...family, rows: 60_000, batchRows: 1500 }, SEQUENCES.drifting),
  ),
  ...[SEQUENCES.random, SEQUENCES.correlated].map((sequence) => generated("warm-up", GEO, sequence)),
];

export const GENERATED: readonly Workload[] = [
  ...sequencesOf("GEO", GEO, ALL),
  ...sequencesOf("PTF", PTF, ALL),
  generated("GEO-hot", GEO_HOT, () => HOT_PATCH),
  generated("PTF-hot", PTF_HOT, () => HOT_PATCH),
  ...sequencesOf("GEO-wide", GEO_WIDE, ["correlated", "periodic"]),
  ...sequencesOf("PTF-wide", PTF_WIDE, ["correlated", "periodic"]),
];

export const WITH_STATS = sequencesOf("PTF-stats", PTF_STATS, ["correlated", "periodic"]);

export function withBatchesOf(rows: number, workload: Workload): Workload {
  return { ...workload, data: (batches) => workload.data(batches, rows) };
}
