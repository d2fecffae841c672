import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import pg from "pg";

const INSTALLED = "/usr/lib/postgresql";

/** The folder of the newest server that Debian's `postgresql` has installed, if any. */
export const POSTGRES_PROGRAMS = (existsSync(INSTALLED) ? readdirSync(INSTALLED) : [])
  .sort((a, b) => b - a)
  .map((version) => join(INSTALLED, version, "bin"))
  .find((folder) => existsSync(join(folder, "initdb")));

export const PASSWORD = "open-sesame";

/** Defaults that would lose commits or refuse updates, were the catalog to rely on them. */
const SETTINGS = {
  listen_addresses: "127.0.0.1",
  unix_socket_directories: "",
  synchronous_commit: "off",
  wal_writer_delay: "10s",
  default_transaction_isolation: "serializable",
  bytea_output: "escape",
  lc_messages: "C",
};

/** Below the ports that the system hands out, any of which another connection may take before this one is used. */
export async function freePort() {
  for (;;) {
    const port = 20_000 + Math.floor(Math.random() * 10_000);
    const server = createServer().listen(port, "127.0.0.1");
    if (await once(server, "listening").catch(() => undefined)) return once(server.close(), "close").then(() => port);
  }
}

/** A private server on loopback, in a temporary folder. */
export class TestPostgres {
  #databases = 0;

  static async create() {
    const server = new TestPostgres();
    const folder = mkdtempSync(join(tmpdir(), "arrayview-postgres-"));
    // PostgreSQL refuses to run as root.
    const idOf = (flag) => Number(execFileSync("id", [flag, "postgres"]));
    const owner = process.getuid() === 0 ? { uid: idOf("-u"), gid: idOf("-g") } : {};
    if (owner.uid) chownSync(folder, owner.uid, owner.gid);
    Object.assign(server, { folder, options: { ...owner, cwd: folder }, port: await freePort() });
    writeFileSync(join(folder, "password"), PASSWORD);
    if (owner.uid) chownSync(join(folder, "password"), owner.uid, owner.gid);
    const flags = [
      "-D",
      "data",
      "-U",
      "tester",
      "-A",
      "scram-sha-256",
      "--pwfile=password",
      "--no-locale",
      "--no-sync",
    ];
    execFileSync(join(POSTGRES_PROGRAMS, "initdb"), flags, server.options);
    await server.start();
    return server;
  }

  async start() {
    const flags = Object.entries({ ...SETTINGS, port: this.port }).flatMap(([name, value]) => [
      "-c",
      `${name}=${value}`,
    ]);
    this.child = spawn(join(POSTGRES_PROGRAMS, "postgres"), ["-D", "data", ...flags], this.options);
    this.exited = once(this.child, "exit");
    let said = "";
    await new Promise((resolve, reject) => {
      this.child.stderr.on("data", (text) => {
        if (said.includes("ready to accept")) return;
        said += text;
        if (said.includes("ready to accept")) resolve();
      });
      this.exited.then(() => reject(new Error(`PostgreSQL did not start: ${said}`)), reject);
    });
  }

  /** Stops it without a checkpoint, so what it has not written is lost. */
  async crash() {
    this.child.kill("SIGQUIT");
    await this.exited;
  }

  async remove() {
    await this.crash();
    rmSync(this.folder, { recursive: true, force: true });
  }

  url(database, port = this.port) {
    return `postgres://tester:${PASSWORD}@127.0.0.1:${port}/${database}`;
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
