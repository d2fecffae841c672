import pg from "pg";
import { ArrayViewError, messageOf } from "../../../shared/base/errors.ts";
import { parseConnectionString } from "./connection-string.ts";
import { Hosts } from "./hosts.ts";

/**
 * The PostgreSQL database that holds a catalog.
 *
 * A call is one message and one transaction, which the server ends without hearing from us again. So however this
 * process freezes, it holds no lock that a standby needs. A query with parameters is several messages, so values go
 * in the text instead: only numbers, base64 and the schema's quoted name ever do.
 */
export class Server {
  /** For messages. */
  readonly name: string;
  private readonly hosts: Hosts;
  private preamble: string;

  constructor(url: string, timeoutMs: number) {
    this.hosts = new Hosts(parseConnectionString(url), timeoutMs);
    this.name = `the catalog at ${this.hosts.url}`;
    this.preamble = `SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
      SET LOCAL synchronous_commit = on; SET LOCAL statement_timeout = ${timeoutMs};`;
  }

  /** From now on a table's name means the table in this schema, whatever other schemas have or get. */
  confineTo(schema: string): void {
    this.preamble += `SET LOCAL search_path = ${pg.escapeIdentifier(schema)}, pg_temp;`;
  }

  /** The rows of the last statement. If it throws, the transaction may have committed, or may yet. */
  async run<Row extends pg.QueryResultRow>(statements: string): Promise<Row[]> {
    let client: pg.PoolClient | undefined;
    try {
      client = await this.hosts.connect();
      // Several statements give a list of results, though the types of `pg` do not say so.
      const results = [await client.query<Row>(this.preamble + statements)].flat();
      client.release();
      return results[results.length - 1].rows;
    } catch (error) {
      // The connection is closed, so that the next call looks for a host again.
      client?.release(true);
      // The error itself is left behind, as it can lead to the client, and so to the password.
      throw new ArrayViewError("unavailable", `cannot use ${this.name}: ${messageOf(error)}`);
    }
  }

  close(): Promise<void> {
    return this.hosts.close();
  }
}
