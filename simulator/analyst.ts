import { deepStrictEqual } from "node:assert/strict";
import { upTo } from "../shared/base/collections.ts";
import { asArrayViewError } from "../shared/base/errors.ts";
import type { Clients } from "./clients.ts";
import type { SimulatedCluster } from "./cluster.ts";

/** A client that makes tables from queries, revises them, and renames them and their columns. Each step is whole or absent. */
export class Analyst {
  /** The rows of each table that it has finished. */
  private readonly finished = new Map<string, number[][]>();
  private begun = 0;

  constructor(
    private readonly cluster: SimulatedCluster,
    private readonly clients: Clients,
  ) {}

  async makeTable(): Promise<void> {
    const { dice } = this.cluster;
    const [draft, keyed, name] = ["draft", "keyed", "report"].map((prefix) => `${prefix}${this.begun}`);
    const count = dice.int(1, 30);
    this.begun++;
    await this.run(
      `CREATE TABLE ${draft} AS SELECT n, 2 * n AS twice, n % 3 AS spare FROM GENERATE_SERIES(1, ${count}) s(n)`,
    );
    await this.run(`ALTER TABLE ${draft} DROP COLUMN spare`);
    await this.run(`CREATE TABLE ${keyed} (id BIGINT PRIMARY KEY, v BIGINT)`);
    await this.run(`INSERT INTO ${keyed} SELECT n, 0 FROM ${draft} WHERE n % 2 = 0 ON CONFLICT DO NOTHING`);
    await this.run(`INSERT INTO ${keyed} SELECT * FROM ${draft} ON CONFLICT (id) DO UPDATE SET v = excluded.v`);
    await this.run(`ALTER TABLE ${keyed} RENAME COLUMN v TO twice`);
    await this.run(`ALTER TABLE ${keyed} RENAME TO ${name}`);
    await this.run(`DROP TABLE ${draft}`);
    this.finished.set(
      name,
      upTo(count).map((i) => [i + 1, 2 * (i + 1)]),
    );
    await this.check();
  }

  async check(): Promise<void> {
    for (const [name, expected] of this.finished) {
      const reading = this.clients.sql(`SELECT id, twice FROM ${name} ORDER BY id`);
      await this.clients.unlessExcused(reading.then(({ rows }) => deepStrictEqual(rows, expected, `${name} differs`)));
    }
  }

  /** A definition is refused when it is sent again, if only its answer was lost. If it did not commit, a later step fails. */
  private async run(statement: string): Promise<void> {
    try {
      this.clients.history.saw((await this.clients.sql(statement)).version);
    } catch (error) {
      if (
        statement.startsWith("INSERT") ||
        !["conflict", "not_found", "bad_sql"].includes(asArrayViewError(error).code)
      )
        throw error;
    }
    this.cluster.tell(statement);
  }
}
