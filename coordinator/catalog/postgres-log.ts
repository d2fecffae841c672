import { type ArrayViewError, fail } from "../../shared/base/errors.ts";
import type { Logger } from "../../shared/base/log.ts";
import { commitReader, linesOf } from "./commit-json.ts";
import { type CatalogLog, isDueForSnapshot, type OpenLog } from "./log.ts";
import type { Commit } from "./model.ts";
import { Lease, TIMING } from "./postgres/lease.ts";
import type { LedSchema } from "./postgres/led-schema.ts";
import { findSchema } from "./postgres/schema.ts";
import { Server } from "./postgres/server.ts";
import { checksumOf, createTables } from "./postgres/tables.ts";

/** These bound the work of one call, so that one time limit suits a catalog of any size. */
const PART_BYTES = 2 ** 20;
const BYTES_PER_READ = 4 * PART_BYTES;
const PARTS_PER_CALL = 500;

const LINE_FEED = 0x0a;

/** The catalog in PostgreSQL, where a standby can take it over. `postgres/` has the tables and the lease. */
export function postgresLog(url: string, log: Logger, timing = TIMING, led?: LedSchema): OpenLog {
  return async (replay) => {
    const server = new Server(url, timing.callMs);
    let lease: Lease | undefined;
    try {
      const schema = await findSchema(server, log, (each) => led?.is(each) ?? false);
      server.confineTo(schema.name);
      if (!schema.hasCatalog) await createTables(server, schema.name);
      lease = await Lease.take(server, timing, log);
      await led?.set(schema);
      return await new PostgresLog(server, lease).open(replay);
    } catch (error) {
      await lease?.release();
      await server.close();
      throw error;
    }
  };
}

/** A write either succeeds or loses the lease, so within an epoch a part's number never gets a second content. */
class PostgresLog implements CatalogLog {
  private firstPart: number;
  private lastPart: number;
  private bytes = 0;
  private snapshotBytes = 0;

  constructor(
    private readonly server: Server,
    private readonly lease: Lease,
  ) {
    this.firstPart = Number(lease.taken.first_part);
    this.lastPart = Number(lease.taken.last_part);
  }

  get failure(): ArrayViewError | undefined {
    return this.lease.failure;
  }

  async open(replay: (commit: Commit) => void): Promise<this> {
    const read = commitReader(replay);
    const line: Buffer[] = [];
    for await (const body of this.parts()) {
      this.bytes += body.length;
      line.push(body);
      if (body.at(-1) === LINE_FEED) read(Buffer.concat(line.splice(0)).toString());
    }
    if (line.length > 0) this.damaged(this.lastPart + 1, "is missing");
    return this;
  }

  confirm(): Promise<void> {
    return this.lease.confirm();
  }

  async append(commit: Commit): Promise<void> {
    this.bytes += await this.write([commit], this.firstPart);
  }

  async compact(snapshot: () => Iterable<Commit>, always = false): Promise<void> {
    if (!always && !isDueForSnapshot(this.bytes, this.snapshotBytes)) return;
    this.bytes = this.snapshotBytes = await this.write(snapshot(), this.lastPart + 1);
    await this.removeReplacedParts();
  }

  async close(): Promise<void> {
    await this.lease.release();
    await this.server.close();
  }

  /** Adds the commits, and with their last part makes the log run from `firstPart` to there. Returns their bytes. */
  private async write(commits: Iterable<Commit>, firstPart: number): Promise<number> {
    let [part, bytes] = [this.lastPart, 0];
    for (const { body, isLast } of partsOf(commits)) {
      part++;
      bytes += body.length;
      const range = [`first_part = GREATEST(first_part, ${firstPart})`, `last_part = GREATEST(last_part, ${part})`];
      await this.lease.write({
        // A server that has lost commits, such as a replica that lagged, must not get later ones.
        condition: `last_part >= ${this.lastPart}`,
        assignments: isLast ? range : [],
        // The part is there already if this is a second try, or if an earlier leader left a write unfinished.
        changes: [
          `added AS (INSERT INTO arrayview_log
            SELECT ${part}, ${checksumOf(part, body)}, decode('${body.toString("base64")}', 'base64') FROM led
            ON CONFLICT (part) DO UPDATE SET checksum = excluded.checksum, body = excluded.body)`,
        ],
      });
    }
    [this.firstPart, this.lastPart] = [firstPart, part];
    return bytes;
  }

  private async *parts(): AsyncGenerator<Buffer> {
    for (let next = this.firstPart; next <= this.lastPart; ) {
      const rows = await this.lease.insist<{ part: string; checksum: string; body: string }>(`
        SELECT part, checksum, encode(body, 'base64') AS body
        FROM (SELECT *, sum(length(body)) OVER (ORDER BY part) - length(body) AS before FROM arrayview_log
              WHERE part BETWEEN ${next} AND ${Math.min(this.lastPart, next + PARTS_PER_CALL - 1)}) AS parts
        WHERE before < ${BYTES_PER_READ} ORDER BY part`);
      if (rows.length === 0 || rows.some(({ part }, i) => Number(part) !== next + i)) {
        // If this process stalled, a successor may have compacted the log, and that is no damage.
        await this.lease.confirm();
        this.damaged(next + rows.filter(({ part }, i) => Number(part) === next + i).length, "is missing");
      }
      for (const row of rows) {
        const body = Buffer.from(row.body, "base64");
        if (checksumOf(next, body) !== Number(row.checksum)) this.damaged(next, "fails its checksum");
        next++;
        yield body;
      }
    }
  }

  private async removeReplacedParts(): Promise<void> {
    const replaced = `SELECT part FROM arrayview_log WHERE part < ${this.firstPart} LIMIT ${PARTS_PER_CALL}`;
    while ((await this.lease.insist(replaced)).length > 0)
      await this.lease.write({
        changes: [`removed AS (DELETE FROM arrayview_log USING led WHERE part IN (${replaced}))`],
      });
  }

  private damaged(part: number, how: string): never {
    return fail("corrupt", `${this.server.name} is damaged: part ${part} of arrayview_log ${how}`);
  }
}

function* partsOf(commits: Iterable<Commit>): Generator<{ body: Buffer; isLast: boolean }> {
  let body: Buffer | undefined;
  for (const text of linesOf(commits)) {
    const line = Buffer.from(`${text}\n`);
    for (let from = 0; from < line.length; from += PART_BYTES) {
      if (body) yield { body, isLast: false };
      body = line.subarray(from, from + PART_BYTES);
    }
  }
  if (body) yield { body, isLast: true };
}
