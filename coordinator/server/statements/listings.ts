/** The tables that describe the cluster: `SHOW`, `DESCRIBE`, and those under `sys.`. */

import { foldName } from "../../../shared/data/schema.ts";
import type { Value } from "../../../shared/data/types.ts";
import { toJson } from "../../../shared/data/values/display.ts";
import type { Status } from "../../../shared/wire/protocol/api.ts";
import {
  type ArrayEntry,
  bytesOfChunk,
  type Catalog,
  type Chunk,
  liveRowsOf,
  type Relation,
  settingsOf,
} from "../../catalog/index.ts";
import {
  anchorOf,
  arrayPlan,
  type Binding,
  compileView,
  describePlan,
  isAggregation,
  listing,
  listingOf,
  type Plan,
  type PlanOf,
  planOfPlainView,
  type Stage,
  type SystemTables,
} from "../../sql/index.ts";

export function showLines(lines: readonly string[]): PlanOf<"table"> {
  return listingOf(lines, { plan: ["string", (line) => line] });
}

export function showArrays({ arrays }: Status): Plan {
  return listingOf(arrays, {
    name: ["string", ({ name }) => name],
    rows: ["int64", ({ rows }) => rows],
    chunks: ["int64", ({ chunks }) => chunks],
    bytes: ["int64", ({ bytes }) => bytes],
  });
}

export function showViews({ namedViews, plainViews }: Catalog): Plan {
  return listingOf([...namedViews, ...plainViews.values()], {
    name: ["string", ({ name }) => name],
    sql: ["string", ({ sql }) => sql],
  });
}

export function describe(name: string, binding: Binding): Plan {
  const { catalog } = binding;
  const plain = catalog.plainViews.get(foldName(name));
  if (plain) return describePlan(planOfPlainView(plain, binding), false);
  const relation = catalog.get(name);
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

/** A row of `sys.chunks`. An aggregation's view chunk has no `stored`, and takes its bounds from its anchor's chunk. */
interface ListedChunk {
  readonly name: string;
  readonly kind: Relation["kind"];
  readonly chunk: Pick<Chunk, "id" | "home">;
  readonly stored?: Chunk;
  readonly array?: ArrayEntry;
}

function chunksTable(catalog: Catalog): Plan {
  const { arrays, aggregations, namedViews, nodes } = catalog;
  const ofArray = (name: string, kind: Relation["kind"], array: ArrayEntry): ListedChunk[] =>
    [...array.chunks.values()].map((chunk) => ({ name, kind, chunk, stored: chunk, array }));
  const ofStage = (name: string, stage: Stage): ListedChunk[] => {
    if (!isAggregation(stage)) return ofArray(name, "view", catalog.array(stage.id));
    const array = arrays.get(anchorOf(stage) ?? -1);
    return [...(aggregations.get(stage.id)?.chunks.values() ?? [])].map((chunk) => ({
      name,
      kind: "view",
      chunk,
      array,
    }));
  };
  const chunks = [
    ...[...arrays.values()].flatMap((array) => (array.name === undefined ? [] : ofArray(array.name, "array", array))),
    ...namedViews.flatMap((view) => compileView(view, catalog).stages.flatMap((stage) => ofStage(view.name, stage))),
  ];
  return listingOf(chunks, {
    name: ["string", ({ name }) => name],
    kind: ["string", ({ kind }) => kind],
    chunk: ["int64", ({ chunk }) => chunk.id],
    home: ["string", ({ chunk }) => nodes[chunk.home] ?? null],
    rows: ["int64", ({ stored }) => (stored ? liveRowsOf(stored) : null)],
    bytes: ["int64", ({ stored }) => (stored ? bytesOfChunk(stored) : null)],
    runs: ["int64", ({ stored }) => stored?.runs.length ?? null],
    mirrors: ["string", ({ stored }) => stored?.mirrors?.map((node) => nodes[node]).join(",") ?? null],
    bounds: ["string", ({ array, chunk }) => (array ? boundsOf(array, chunk.id) : null)],
  });
}

/** As JSON, since arrays differ in their dimensions: `{"ra": [10, 11.5], "dec": [-3, 2]}`. */
function boundsOf({ schema, chunks }: ArrayEntry, chunk: number): Value {
  const bounds = chunks.get(chunk)?.bounds;
  if (!bounds || schema.placedBy) return null;
  const ranges = schema.dimensions.map(({ name, type }, axis) => [
    name,
    [bounds.low[axis], bounds.high[axis]].map((end) => (type === "timestamp" ? toJson(Math.round(end), type) : end)),
  ]);
  return JSON.stringify(Object.fromEntries(ranges));
}

function batchesTable({ batches }: Status): Plan {
  return listingOf(batches, {
    version: ["int64", (batch) => batch.version],
    array: ["string", (batch) => batch.array],
    id: ["string", (batch) => batch.id],
    rows: ["int64", (batch) => batch.rows],
    total_ms: ["double", (batch) => batch.totalMs],
    plan_ms: ["double", (batch) => batch.planMs],
    predicted_load_ms: ["double", (batch) => batch.predictedLoadMs],
    measured_load_ms: ["double", (batch) => batch.measuredLoadMs],
    chunks_moved: ["int64", (batch) => batch.chunksMoved],
    view_rows_updated: ["int64", (batch) => batch.viewRowsUpdated],
  });
}

function settingsTable(catalog: Catalog): Plan {
  const rows = Object.entries(settingsOf(catalog)).map(([name, value]) => [name, String(value)]);
  return listing({ name: "string", value: "string" }, rows);
}
