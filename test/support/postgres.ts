import pg from "pg";
import { freePort, PostgresServer } from "../../bench/peers/postgres-server.ts";

export { freePort, PASSWORD, POSTGRES_PROGRAMS } from "../../bench/peers/postgres-server.ts";

/** Defaults that would lose commits or refuse updates, were the catalog to rely on them. */
const SETTINGS = {
  synchronous_commit: "off",
  wal_writer_delay: "10s",
  default_transaction_isolation: "serializable",
  bytea_output: "escape",
};

export class TestPostgres extends PostgresServer {
  #databases = 0;

  /** `prepare` is given the server's folder before it starts, and returns further settings. */
  static async create(prepare = () => ({})) {
    const settings = { ...SETTINGS };
    const server = new TestPostgres(await freePort(), settings);
    Object.assign(settings, prepare(server.folder));
    await server.start();
    return server;
  }

  async newDatabase() {
    const name = `catalog${++this.#databases}`;
    await this.query("postgres", `CREATE DATABASE ${name}`);
    return name;
  }

  async query(database, sql) {
    const client = new pg.Client(this.url(database));
    await client.connect();
    return (await client.query(sql).finally(() => client.end())).rows;
  }
}
