/** Which PostgreSQL server, and which schema in it, a catalog's URL leads to. */
import { execFileSync } from "node:child_process";
import { chownSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pino } from "pino";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { ledSchemaOf } from "../../../coordinator/catalog/postgres/led-schema.ts";
import { postgresLog } from "../../../coordinator/catalog/postgres-log.ts";
import { connect } from "../../../dist/client/index.js";
import { Link } from "../../support/link.ts";
import { MemoryDisk } from "../../support/memory-disk.ts";
import { freePort, PASSWORD, POSTGRES_PROGRAMS, TestPostgres } from "../../support/postgres.ts";
import { scratch, server } from "../../support/processes.ts";

const commit = (version) => ({ version, idFloor: 1, changes: [] });

async function open(url) {
  const commits = [];
  const log = await postgresLog(url, pino({ enabled: false }))((each) => commits.push(each));
  let closing;
  const close = () => (closing ??= log.close());
  onTestFinished(close);
  return { log, commits, close };
}

describe.skipIf(!POSTGRES_PROGRAMS)("a catalog's URL (needs Debian's postgresql)", () => {
  /** `secure` has a socket, and a certificate for localhost. `plain` has neither. */
  let secure;
  let plain;
  const fileOf = (name) => join(secure.folder, name);
  beforeAll(async () => {
    plain = await TestPostgres.create();
    secure = await TestPostgres.create((folder) => {
      const { uid, gid } = statSync(folder);
      for (const name of ["server", "other"]) {
        const request = `req -x509 -newkey rsa:2048 -nodes -subj /CN=${name} -addext subjectAltName=DNS:localhost`;
        const files = ["-out", `${name}.crt`, "-keyout", `${name}.key`];
        execFileSync("openssl", [...request.split(" "), ...files], { cwd: folder, stdio: "ignore" });
        chownSync(join(folder, `${name}.key`), uid, gid);
      }
      const rules = join(folder, "data", "pg_hba.conf");
      const first = "hostnossl tls_only all all reject\nhostssl plain_only all all reject\nhost trusting all all trust";
      writeFileSync(rules, `${first}\n${readFileSync(rules, "utf8")}`);
      return {
        ssl: "on",
        ssl_cert_file: "../server.crt",
        ssl_key_file: "../server.key",
        unix_socket_directories: folder,
      };
    });
    for (const name of ["tls_only", "plain_only", "trusting"])
      await secure.query("postgres", `CREATE DATABASE ${name}`);
  });
  afterAll(() => Promise.all([secure?.remove(), plain?.remove()]));

  /** How the catalog is connected: "tls", "tcp" or "socket". Else why it is not. */
  async function outcomeOf(url, postgres = secure) {
    const opened = await open(url).catch((error) => error);
    if (opened instanceof Error) return opened.message;
    const [{ how }] = await postgres.query(
      "postgres",
      `SELECT CASE WHEN ssl THEN 'tls' WHEN client_addr IS NULL THEN 'socket' ELSE 'tcp' END AS how
       FROM pg_stat_activity JOIN pg_stat_ssl USING (pid) WHERE application_name = 'arrayview'
       ORDER BY backend_start DESC`,
    );
    await opened.close();
    return how;
  }

  function psqlAccepts(url) {
    try {
      execFileSync(join(POSTGRES_PROGRAMS, "psql"), ["-wXc", "SELECT", url], { stdio: "ignore" });
      return true;
    } catch {
      return false;
    }
  }

  test("means what it does to psql", async () => {
    const [login, port, folder] = [`tester:${PASSWORD}`, secure.port, secure.folder];
    const [ours, other] = ["server", "other"].map((name) => `sslrootcert=${fileOf(`${name}.crt`)}`);
    const url = (query, database = "postgres", host = "127.0.0.1") =>
      `postgresql://${login}@${host}:${port}/${database}?${query}`;
    writeFileSync(fileOf("passwords"), `*:*:*:tester:${PASSWORD}\n`, { mode: 0o600 });
    onTestFinished(() => void delete process.env.PGPASSFILE);
    const OUTCOMES = ["tls", "tcp", "socket"];
    for (const [text, expected, postgres] of [
      [`postgresql://${login}@/postgres?host=${folder}&port=${port}&sslmode=require`, "socket"],
      [`postgresql://${login}@${encodeURIComponent(folder)}:${port}/postgres`, "socket"],
      [`host=${folder} port = ${port} user=tester password='${PASSWORD}' dbname=post\\gres`, "socket"],
      [
        `postgres://${login}@127.0.0.1:${await freePort()},localhost:${port}/postgres?target_session_attrs=read-write`,
        "tls",
      ],
      [`postgres:///postgres?host=${folder}/absent,127.0.0.1&port=${port}&user=tester&password=${PASSWORD}`, "tls"],
      [`postgres://tester@127.0.0.1:${port}/postgres?passfile=${fileOf("passwords")}&keepalives=1`, "tls"],
      [url(""), "tls"],
      [url("sslmode=disable"), "tcp"],
      [url("sslmode=disable", "tls_only"), "pg_hba.conf rejects"],
      [url("sslmode=allow"), "tcp"],
      [url("sslmode=allow", "tls_only"), "tls"],
      [url("sslmode=prefer"), "tls"],
      [url("sslmode=prefer", "plain_only"), "tcp"],
      [`${plain.url("postgres")}?sslmode=prefer`, "tcp", plain],
      [`${plain.url("postgres")}?sslmode=require`, "does not support SSL"],
      [url("sslmode=require"), "tls"],
      [url(`sslmode=require&${other}`), "self-signed certificate"],
      [url("sslmode=verify-ca"), "needs sslrootcert"],
      [url(`sslmode=verify-ca&${ours}`), "tls"],
      [url(`sslmode=verify-ca&${other}`), "self-signed certificate"],
      [url("sslmode=verify-full", "postgres", "localhost"), "self-signed certificate"],
      [url(`sslmode=verify-full&${ours}`), "does not match certificate"],
      [url(`sslmode=verify-full&${ours}`, "postgres", "localhost"), "tls"],
      [url(`sslmode=verify-full&${ours}&hostaddr=127.0.0.1`, "postgres", "localhost"), "tls"],
      [url("channel_binding=require"), "tls"],
      [url("channel_binding=require&sslmode=disable"), "did not use channel binding"],
      [url("channel_binding=require", "trusting"), "did not use channel binding"],
      [url("sslmode=requir"), "sslmode must be one of"],
      [url("schema=mine"), "cannot have the parameter schema"],
      [url("port=1,2"), "as many hosts"],
    ]) {
      expect(await outcomeOf(text, postgres), text).toContain(expected);
      expect(psqlAccepts(text), text).toBe(OUTCOMES.includes(expected));
    }
  });

  test("takes what it leaves out from psql's variables", async () => {
    onTestFinished(() => void vi.unstubAllEnvs());
    const variables = {
      PGHOST: "127.0.0.1",
      PGPORT: secure.port,
      PGUSER: "tester",
      PGPASSWORD: PASSWORD,
      PGSSLMODE: "disable",
    };
    for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, `${value}`);
    expect([await outcomeOf("postgres:///postgres"), await outcomeOf("postgres:///postgres?sslmode=require")]).toEqual([
      "tcp",
      "tls",
    ]);
  });

  test("with several hosts passes over one that is read-only, and goes on to the next when one is lost", async () => {
    await plain.query("postgres", "CREATE DATABASE several");
    await plain.query("postgres", "ALTER DATABASE several SET default_transaction_read_only = on");
    await secure.query("postgres", "CREATE DATABASE several");
    const link = await Link.to(secure.port);
    const hosts = [plain.port, link.port, secure.port].map((port) => `127.0.0.1:${port}`);
    const leader = await open(`postgres://tester:${PASSWORD}@${hosts}/several`);
    await leader.log.append(commit(1));
    link.cut();
    await leader.log.append(commit(2));
    await leader.close();
    expect((await open(secure.url("several"))).commits).toEqual([commit(1), commit(2)]);
  });

  test("that puts a schema first has a catalog of its own there", async () => {
    const database = await plain.newDatabase();
    const inPath = (path) => `${plain.url(database)}?options=${encodeURIComponent(`-csearch_path=${path}`)}`;
    const first = await open(plain.url(database));
    await first.log.append(commit(1));
    await expect(open(inPath("absent,public"))).rejects.toThrow("(absent,public) does not exist");

    await plain.query(database, 'CREATE SCHEMA b; CREATE SCHEMA "C"";--"; CREATE SCHEMA tester');
    const others = [inPath("B,public"), inPath('"C"";--",b,public'), plain.url(database)];
    for (const [i, url] of others.entries()) {
      const other = await open(url);
      expect(other.commits).toEqual([]);
      await other.log.append(commit(10 + i));
      await other.close();
    }
    // The schema of the user's name now comes before public in the first one's path, and has a catalog.
    await first.log.append(commit(2));
    await first.close();
    expect((await open(inPath("public"))).commits).toEqual([commit(1), commit(2)]);
    for (const [i, url] of others.entries()) expect((await open(url)).commits).toEqual([commit(10 + i)]);
  });

  test("still leads a coordinator to its catalog after a schema was made ahead of that", async () => {
    const [database, folder] = [await plain.newDatabase(), scratch(onTestFinished)];
    const address = `tcp://127.0.0.1:${await freePort()}`;
    const node = server(["node", "--id", "n1", "--dir", join(folder, "n1"), "--coordinator", address]);
    onTestFinished(() => node.stop());
    async function run(sql) {
      const flags = ["--dir", join(folder, "c"), "--port", "0", "--listen", address, "--catalog", plain.url(database)];
      const coordinator = server(["coordinator", ...flags]);
      onTestFinished(() => coordinator.stop());
      const db = await connect(await coordinator.url());
      const { rows } = await db.sql(sql).finally(db.close);
      await coordinator.stop();
      return rows;
    }
    await run("CREATE ARRAY A <v:int> [i]; INSERT INTO A VALUES (1, 7)");
    await plain.query(database, "CREATE SCHEMA tester");
    expect(await run("SELECT v FROM A")).toEqual([[7]]);
  });

  test("leads a used folder to no catalog but the one that it led", async () => {
    const [database, disk] = [await plain.newDatabase(), new MemoryDisk().mount()];
    const url = `${plain.url(database)}?options=${encodeURIComponent("-csearch_path=b,public")}`;
    async function commitsAt(url) {
      const commits = [];
      const opening = postgresLog(url, pino({ enabled: false }), undefined, await ledSchemaOf(disk));
      await (await opening((each) => commits.push(each))).close();
      return commits;
    }
    const other = await open(plain.url(database));
    await other.log.append(commit(1));
    await other.close();
    await plain.query(database, "CREATE SCHEMA b");
    await commitsAt(url);
    await disk.open("events1-pulse-1.ndjson");
    await plain.query(database, "DROP SCHEMA b CASCADE; CREATE SCHEMA b");
    expect(await commitsAt(url)).toEqual([]);
  });
});
