/** The tables that describe the cluster: `SHOW`, `DESCRIBE`, and those under `sys.`. */
import { tableOfRows } from "../../shared/columns/table.ts";
import type { Status } from "../../shared/protocol/api.ts";
import { fieldsOf, isNullable } from "../../shared/schema.ts";
import { showValue } from "../../shared/values/display.ts";
import type { DataType, Value } from "../../shared/values/types.ts";
import type { Catalog, Relation } from "../catalog/catalog.ts";
import { bytesOfChunk, liveRowsOf } from "../catalog/model.ts";
import { settingsOf } from "../catalog/settings.ts";
import { compileView } from "../sql/compile-view.ts";
import type { Plan } from "../sql/plan.ts";

function listing(columns: Record<string, DataType>, rows: readonly (readonly Value[])[]): Plan {
  const fields = Object.entries(columns).map(([name, type]) => ({ name, type }));
  return { kind: "table", fields, table: tableOfRows(Object.values(columns), rows) };
}

export function showArrays({ arrays }: Status): Plan {
  return listing(
    { name: "string", rows: "int64", chunks: "int64", bytes: "int64" },
    arrays.map(({ name, rows, chunks, bytes }) => [name, rows, chunks, bytes]),
  );
}

export function showViews({ views }: Catalog): Plan {
  return listing(
    { name: "string", sql: "string" },
    [...views.values()].map(({ name, sql }) => [name, sql]),
  );
}

export function describe(relation: Relation, catalog: Catalog): Plan {
  const columns = {
    name: "string",
    type: "string",
    role: "string",
    key: "bool",
    nullable: "bool",
    low: "string",
    high: "string",
    chunk_length: "double",
  } as const;
  if (relation.kind === "view") {
    const { fields } = compileView(relation.view, catalog).plan;
    return listing(
      columns,
      fields.map(({ name, type }) => [name, type, null, null, null, null, null, null]),
    );
  }
  const { schema } = relation.array;
  const rows = fieldsOf(schema).map(({ name, type }, column) => {
    const dimension = schema.dimensions.at(column);
    const isKey = schema.identity.kind === "key" && schema.identity.columns.includes(column);
    const bounds = [dimension?.low, dimension?.high].map((bound) =>
      typeof bound === "number" ? showValue(bound, type) : null,
    );
    return [
      name,
      type,
      dimension ? "dimension" : "attribute",
      Number(isKey),
      Number(isNullable(schema, column)),
      ...bounds,
      dimension?.chunkLength ?? null,
    ];
  });
  return listing(columns, rows);
}

export function systemTables(catalog: Catalog, status: () => Status): Map<string, () => Plan> {
  const nodes = (): Plan =>
    listing(
      {
        id: "string",
        state: "string",
        pid: "int64",
        address: "string",
        chunks: "int64",
        rows: "int64",
        bytes: "int64",
      },
      status().nodes.map(({ id, state, pid, address, chunks, rows, bytes }) => [
        id,
        state,
        pid,
        address,
        chunks,
        rows,
        bytes,
      ]),
    );
  const chunks = (): Plan =>
    listing(
      { name: "string", kind: "string", chunk: "int64", home: "string", rows: "int64", bytes: "int64", runs: "int64" },
      [
        ...[...catalog.arrays.values()].flatMap(({ name, chunks }) =>
          name === undefined
            ? []
            : [...chunks.values()].map((chunk) => [
                name,
                "array",
                chunk.id,
                catalog.nodes[chunk.home],
                liveRowsOf(chunk),
                bytesOfChunk(chunk),
                chunk.runs.length,
              ]),
        ),
        ...[...catalog.views.values()].flatMap(({ name, chunks }) =>
          [...chunks.values()].map(({ id, home }) => [name, "view", id, catalog.nodes[home], null, null, null]),
        ),
      ],
    );
  const batches = (): Plan =>
    listing(
      {
        version: "int64",
        array: "string",
        id: "string",
        rows: "int64",
        total_ms: "double",
        plan_ms: "double",
        chunks_moved: "int64",
        view_rows_updated: "int64",
      },
      status().batches.map((batch) => [
        batch.version,
        batch.array,
        batch.id,
        batch.rows,
        batch.totalMs,
        batch.planMs,
        batch.chunksMoved,
        batch.viewRowsUpdated,
      ]),
    );
  const settings = (): Plan =>
    listing(
      { name: "string", value: "string" },
      Object.entries(settingsOf(catalog)).map(([name, value]) => [name, String(value)]),
    );
  return new Map(Object.entries({ nodes, chunks, batches, settings }));
}
