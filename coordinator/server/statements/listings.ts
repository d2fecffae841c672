/** The tables that describe the cluster: `SHOW`, `DESCRIBE`, and those under `sys.`. */

import type { Value } from "../../../shared/data/types.ts";
import { toJson } from "../../../shared/data/values/display.ts";
import type { Status } from "../../../shared/wire/protocol/api.ts";
import {
  type ArrayEntry,
  bytesOfChunk,
  type Catalog,
  type Kept,
  liveRowsOf,
  type Relation,
  settingsOf,
} from "../../catalog/index.ts";
import {
  anchorOf,
  arrayPlan,
  compileView,
  describePlan,
  isAggregation,
  listing,
  type Plan,
  type PlanOf,
  type Stage,
  type SystemTables,
} from "../../sql/index.ts";

export function showLines(lines: readonly string[]): PlanOf<"table"> {
  return listing(
    { plan: "string" },
    lines.map((line) => [line]),
  );
}

export function showArrays({ arrays }: Status): Plan {
  return listing(
    { name: "string", rows: "int64", chunks: "int64", bytes: "int64" },
    arrays.map(({ name, rows, chunks, bytes }) => [name, rows, chunks, bytes]),
  );
}

export function showViews({ namedViews }: Catalog): Plan {
  return listing(
    { name: "string", sql: "string" },
    namedViews.map(({ name, sql }) => [name, sql]),
  );
}

export function describe(relation: Relation, catalog: Catalog): Plan {
  const plan = relation.kind === "view" ? compileView(relation.view, catalog).plan : arrayPlan(relation.array);
  const isKeyed = relation.kind === "view" || relation.array.schema.identity.kind === "key";
  return describePlan(plan, isKeyed);
}

/** The tables under `sys.` that every cluster has. */
export function coreTables(catalog: Catalog, status: () => Status): SystemTables {
  return [
    ["nodes", () => nodesTable(status())],
    ["chunks", () => chunksTable(catalog)],
    ["batches", () => batchesTable(status())],
    ["settings", () => settingsTable(catalog)],
  ];
}

function nodesTable({ nodes }: Status): Plan {
  return listing(
    { id: "string", state: "string", pid: "int64", address: "string", chunks: "int64", rows: "int64", bytes: "int64" },
    nodes.map(({ id, state, pid, address, chunks, rows, bytes }) => [id, state, pid, address, chunks, rows, bytes]),
  );
}

function chunksTable(catalog: Catalog): Plan {
  const { arrays, aggregations, namedViews, nodes } = catalog;
  const mirrorsOf = ({ mirrors }: Kept): Value => mirrors?.map((node) => nodes[node]).join(",") ?? null;
  const arrayRows = (name: string, kind: string, array: ArrayEntry): Value[][] =>
    [...array.chunks.values()].map((chunk) => [
      name,
      kind,
      chunk.id,
      nodes[chunk.home],
      liveRowsOf(chunk),
      bytesOfChunk(chunk),
      chunk.runs.length,
      mirrorsOf(chunk),
      boundsOf(array, chunk.id),
    ]);
  const stageRows = (name: string, stage: Stage): Value[][] => {
    if (!isAggregation(stage)) return arrayRows(name, "view", catalog.array(stage.id));
    const anchor = arrays.get(anchorOf(stage) ?? -1);
    return [...(aggregations.get(stage.id)?.chunks.values() ?? [])].map(({ id, home }) => {
      return [name, "view", id, nodes[home] ?? null, null, null, null, null, anchor ? boundsOf(anchor, id) : null];
    });
  };
  const rows = [
    ...[...arrays.values()].flatMap((array) => (array.name === undefined ? [] : arrayRows(array.name, "array", array))),
    ...namedViews.flatMap((view) => compileView(view, catalog).stages.flatMap((stage) => stageRows(view.name, stage))),
  ];
  return listing(
    {
      name: "string",
      kind: "string",
      chunk: "int64",
      home: "string",
      rows: "int64",
      bytes: "int64",
      runs: "int64",
      mirrors: "string",
      bounds: "string",
    },
    rows,
  );
}

/** As JSON, since arrays differ in their dimensions: `{"ra": [10, 11.5], "dec": [-3, 2]}`. */
function boundsOf({ schema, chunks }: ArrayEntry, chunk: number): Value {
  const bounds = chunks.get(chunk)?.bounds;
  if (!bounds) return null;
  const ranges = schema.dimensions.map(({ name, type }, axis) => [
    name,
    [bounds.low[axis], bounds.high[axis]].map((end) => (type === "timestamp" ? toJson(Math.round(end), type) : end)),
  ]);
  return JSON.stringify(Object.fromEntries(ranges));
}

function batchesTable({ batches }: Status): Plan {
  return listing(
    {
      version: "int64",
      array: "string",
      id: "string",
      rows: "int64",
      total_ms: "double",
      plan_ms: "double",
      predicted_load_ms: "double",
      measured_load_ms: "double",
      chunks_moved: "int64",
      view_rows_updated: "int64",
    },
    batches.map((batch) => [
      batch.version,
      batch.array,
      batch.id,
      batch.rows,
      batch.totalMs,
      batch.planMs,
      batch.predictedLoadMs,
      batch.measuredLoadMs,
      batch.chunksMoved,
      batch.viewRowsUpdated,
    ]),
  );
}

function settingsTable(catalog: Catalog): Plan {
  const rows = Object.entries(settingsOf(catalog)).map(([name, value]) => [name, String(value)]);
  return listing({ name: "string", value: "string" }, rows);
}
