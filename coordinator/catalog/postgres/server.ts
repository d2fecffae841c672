import pg from "pg";
import { ArrayViewError, fail, messageOf } from "../../../shared/errors.ts";

/** One connection for commits, and one so that a renewal of the lease need not queue behind them. */
const CONNECTIONS = 2;

/**
 * The PostgreSQL database that holds a catalog.
 *
 * A call is one message and one transaction, which the server ends without hearing from us again. So however this
 * process freezes, it holds no lock that a standby needs. A query with parameters is several messages, so values go
 * in the text instead: only numbers and base64 ever do.
 */
export class Server {
  /** For messages. It leaves out the user, the password and the URL's parameters. */
  readonly name: string;
  private readonly pool: pg.Pool;
  private readonly preamble: string;

  constructor(url: string, timeoutMs: number) {
    this.name = nameOf(url);
    this.pool = new pg.Pool({
      connectionString: url,
      fallback_application_name: "arrayview",
      max: CONNECTIONS,
      connectionTimeoutMillis: timeoutMs,
      query_timeout: timeoutMs,
      // A standby takes the end of the leader's connection for a sign of its death.
      idleTimeoutMillis: 0,
      allowExitOnIdle: true,
    });
    // The pool drops an idle connection that breaks, and the next call reports the cause if it lasts.
    this.pool.on("error", () => undefined);
    this.preamble = `SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
      SET LOCAL synchronous_commit = on; SET LOCAL statement_timeout = ${timeoutMs};`;
  }

  /** The rows of the last statement. If it throws, the transaction may have committed, or may yet. */
  async run<Row extends pg.QueryResultRow>(statements: string): Promise<Row[]> {
    try {
      // Several statements give a list of results, though the types of `pg` do not say so.
      const results = [await this.pool.query<Row>(this.preamble + statements)].flat();
      return results[results.length - 1].rows;
    } catch (error) {
      // The error itself is left behind, as it can lead to the client, and so to the password.
      const causes: unknown[] = error instanceof AggregateError ? error.errors : [error];
      throw new ArrayViewError("unavailable", `cannot use ${this.name}: ${causes.map(messageOf).join("; ")}`);
    }
  }

  close(): Promise<void> {
    return this.pool.end();
  }
}

function nameOf(url: string): string {
  const parts = URL.canParse(url) ? new URL(url) : undefined;
  // An @ after the host is the mark of a password that a bare / ? or # has cut in two.
  if (!parts || !/^postgres(ql)?:$/.test(parts.protocol) || (parts.pathname + parts.search + parts.hash).includes("@"))
    fail(
      "bad_input",
      "the catalog's URL must be like postgres://user:password@host:5432/database, with any / ? # or @ in a part percent-encoded",
    );
  return `the catalog at postgres://${parts.host}${parts.pathname}`;
}
