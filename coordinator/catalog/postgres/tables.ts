/**
 * How a catalog is stored in PostgreSQL.
 *
 * The log is a line of JSON for each commit, cut into *parts* of bounded size: the rows of `arrayview_log`. The one
 * row of `arrayview_catalog` holds the lease, and says which parts count: `first_part` to `last_part`. A commit or a
 * snapshot is written beyond `last_part`, and takes effect when the range moves over it.
 */
import { crc32 } from "@node-rs/crc32";
import { fail } from "../../../shared/base/errors.ts";
import type { Server } from "./server.ts";

/** Format 1 has the same tables, with the commits of a data folder of format 4. Taking the lease raises it. */
export const FORMAT_VERSION = 2;

/** As `pg` gives it, with each `bigint` as text. */
export interface CatalogRow {
  readonly format: number;
  /** Rises with each takeover. */
  readonly epoch: string;
  /** Rises whenever the leader renews its lease or writes. */
  readonly beat: string;
  /** The server's process for the leader's connection. Null once the leader has closed. */
  readonly leader_pid: number | null;
  readonly is_connected: boolean;
  readonly first_part: string;
  readonly last_part: string;
}

/** `server` must be confined to `schema`. */
export async function createTables(server: Server, schema: string): Promise<void> {
  // IF NOT EXISTS alone fails when two coordinators start at once.
  await server.run(`
    SELECT pg_advisory_xact_lock(${crc32(`arrayview ${schema}`)});
    CREATE TABLE IF NOT EXISTS arrayview_log (part bigint PRIMARY KEY, checksum bigint NOT NULL, body bytea NOT NULL);
    CREATE TABLE IF NOT EXISTS arrayview_catalog (
      format integer PRIMARY KEY, epoch bigint NOT NULL, beat bigint NOT NULL, leader_pid integer,
      first_part bigint NOT NULL, last_part bigint NOT NULL);
    INSERT INTO arrayview_catalog SELECT ${FORMAT_VERSION}, 0, 0, NULL, 1, 0
      WHERE NOT EXISTS (SELECT FROM arrayview_log) AND NOT EXISTS (SELECT FROM arrayview_catalog) ON CONFLICT DO NOTHING`);
}

export async function readCatalogRow(server: Server): Promise<CatalogRow> {
  const rows = await server.run<CatalogRow>(
    "SELECT *, leader_pid IN (SELECT pid FROM pg_stat_activity) IS TRUE AS is_connected FROM arrayview_catalog",
  );
  if (rows.length !== 1) fail("corrupt", `${server.name} is damaged: arrayview_catalog has ${rows.length} rows, not 1`);
  const [row] = rows;
  if (row.format > FORMAT_VERSION)
    fail(
      "corrupt",
      `${server.name} has format ${row.format}, and this release reads formats up to ${FORMAT_VERSION}; upgrade arrayview`,
    );
  return row;
}

/** The checksum covers the part's number too, so that parts cannot change places unnoticed. */
export function checksumOf(part: number, body: Uint8Array): number {
  return crc32(body, crc32(String(part)));
}
