/** The tables under `sys.` that show what the cluster has learnt from its queries. */
import type { DataType, Value } from "../../shared/data/types.ts";
import type { Status } from "../../shared/wire/protocol/api.ts";
import { listing, type Plan } from "../sql/index.ts";
import type { QueryRecord } from "./workload/workload.ts";

export function queriesTable(queries: readonly QueryRecord[]): Plan {
  return tableOf(
    {
      id: "int64",
      started: "timestamp",
      sql: "string",
      ms: "double",
      rows: "int64",
      rows_scanned: "int64",
      views: "string",
      indexes: "string",
      error: "string",
    },
    queries.map((query) => ({
      ...query,
      started: Math.round(1000 * query.startDateMs),
      rows_scanned: query.rowsScanned,
      views: query.views.join(",") || null,
      indexes: query.indexes.join(",") || null,
      error: query.error ?? null,
    })),
  );
}

export function indexesTable(indexes: Status["indexes"]): Plan {
  return tableOf(
    {
      name: "string",
      relation: "string",
      column: "string",
      origin: "string",
      state: "string",
      coverage: "double",
      bytes: "int64",
      uses: "int64",
      time_gain_ms: "double",
      money_gain: "double",
      gain: "double",
      reason: "string",
    },
    indexes.map((index) => ({ ...index, time_gain_ms: index.timeGainMs, money_gain: index.moneyGain })),
  );
}

export function layoutsTable(layouts: Status["layouts"]): Plan {
  return tableOf(
    {
      array: "string",
      layout: "string",
      state: "string",
      pinned: "bool",
      counter: "double",
      alpha: "double",
      phase: "int64",
      switches: "int64",
      skipped: "double",
      coverage: "double",
      bytes: "int64",
    },
    layouts.map((layout) => ({ ...layout, pinned: Number(layout.pinned) })),
  );
}

/** Each column shows the field of the same name. */
function tableOf<Name extends string>(columns: Record<Name, DataType>, rows: Record<NoInfer<Name>, Value>[]): Plan {
  const valuesOf = (row: Record<string, Value>): Value[] => Object.keys(columns).map((name) => row[name]);
  return listing(columns, rows.map(valuesOf));
}
