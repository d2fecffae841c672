/** The tables under `sys.` that show what the cluster has learnt from its queries. */
import type { Status } from "../../shared/wire/protocol/api.ts";
import { listing, type Plan } from "../sql/index.ts";
import type { QueryRecord } from "./workload/workload.ts";

export function queriesTable(queries: readonly QueryRecord[]): Plan {
  return listing(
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
    queries.map(({ id, startDateMs, sql, ms, rows, rowsScanned, views, indexes, error }) => [
      id,
      Math.round(1000 * startDateMs),
      sql,
      ms,
      rows,
      rowsScanned,
      views.join(",") || null,
      indexes.join(",") || null,
      error ?? null,
    ]),
  );
}

export function indexesTable(indexes: Status["indexes"]): Plan {
  return listing(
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
    indexes.map((index) => [
      index.name,
      index.relation,
      index.column,
      index.origin,
      index.state,
      index.coverage,
      index.bytes,
      index.uses,
      index.timeGainMs,
      index.moneyGain,
      index.gain,
      index.reason,
    ]),
  );
}

export function layoutsTable(layouts: Status["layouts"]): Plan {
  return listing(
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
    layouts.map(({ array, layout, state, pinned, counter, alpha, phase, switches, skipped, coverage, bytes }) => [
      array,
      layout,
      state,
      Number(pinned),
      counter,
      alpha,
      phase,
      switches,
      skipped,
      coverage,
      bytes,
    ]),
  );
}
