/** psql, against a cluster of real processes that has secrets and TLS. */
import { execFile, execFileSync, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { connect } from "../../dist/client/index.js";
import { makeSecrets } from "../../shared/wire/secrets/make.ts";
import { asOtherUser, CAN_CHANGE_USER } from "../support/other-user.ts";
import { arrayview, scratch, up } from "../support/processes.ts";
import { send, started } from "./support.ts";

describe.skipIf(spawnSync("psql", ["--version"]).status !== 0)("psql", () => {
  let [cluster, url, removeFolder] = [];
  const folder = scratch((remove) => (removeFolder = remove));
  const [secrets, cert, key] = ["secrets", "cert.pem", "key.pem"].map((name) => join(folder, name));
  const token = (name) => readFileSync(join(secrets, `${name}.token`), "utf8").trim();

  function psql(script, env = {}) {
    const own = {
      PGPASSWORD: token("write"),
      PGSSLMODE: "verify-full",
      PGSSLROOTCERT: cert,
      PGUSER: "ada",
      LC_ALL: "C.UTF-8",
    };
    let child;
    const ended = new Promise((resolve) => {
      const options = { cwd: folder, env: { ...process.env, ...own, ...env } };
      child = execFile("psql", ["-XAqtw", url], options, (_, stdout, stderr) => resolve(stdout + stderr));
    });
    child.stdin.on("error", () => undefined).end(script);
    return Object.assign(ended, { child });
  }

  beforeAll(async () => {
    await makeSecrets(secrets, ["n1"]);
    const selfSigned = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1";
    execFileSync("openssl", [...selfSigned.split(" "), "-out", cert, "-keyout", key], { stdio: "ignore" });
    cluster = await up(join(folder, "data"), [
      "--nodes",
      "1",
      "--secrets",
      secrets,
      "--tls-cert",
      cert,
      "--tls-key",
      key,
    ]);
    const session = await connect(cluster.url, { token: token("read"), ca: readFileSync(cert, "utf8") });
    url = (await session.status().finally(() => session.close())).postgres;
    const [, example] = /```sql\n([^`]*)```/.exec(
      readFileSync(new URL("../../docs/postgres.md", import.meta.url), "utf8"),
    );
    writeFileSync(join(folder, "stars.csv"), "ra,dec,id,mag\n10,20,1,5.5\n10.0001,20,2,\n");
    expect(await psql(example)).toContain("1|2\n2|2\n");
  });
  afterAll(async () => {
    expect(await cluster.stop()).toBe(0);
    removeFolder();
  });

  test(String.raw`\d, \dt and \d name list arrays, views and columns`, async () => {
    expect(await psql("\\d")).toBe("public|near|materialized view|arrayview\npublic|stars|table|arrayview\n");
    expect(await psql("\\dt")).toBe("public|stars|table|arrayview\n");
    expect(await psql('CREATE TABLE "Mixed" (a DATE);\n\\d Mixed\nDROP TABLE mixed')).toBe("a|date|||\n");
    const described = await psql(
      "\\pset tuples_only off\n\\pset format aligned\n\\d stars\n\\d+ near\n\\d stars_pkey\n\\dt+\n\\l\n\\dn\n\\du\n\\df",
    );
    for (const line of [
      / id +\| bigint +\| +\| not null/,
      /"stars_pkey" PRIMARY KEY, btree \(id\)/,
      /View definition:\nSELECT a.id/,
    ])
      expect(described).toMatch(line);
    expect(described).not.toMatch(/error/i);
  });

  test(String.raw`\copy writes a file, and a semicolon among dimensions gets advice`, async () => {
    await psql("\\copy (SELECT id, mag FROM stars ORDER BY id) TO 'out.csv' CSV HEADER");
    expect(readFileSync(join(folder, "out.csv"), "utf8")).toBe("id,mag\n1,5.5\n2,\n");
    expect(await psql("CREATE ARRAY a <> [x=0,9; y=0,9];")).toContain("part them with commas");
  });

  test("Ctrl-C cancels a query", async () => {
    const running = psql(
      `SELECT SUM(LENGTH(${"MD5(".repeat(50)}n::text${")".repeat(50)})) FROM GENERATE_SERIES(1, 4000000) s(n)`,
    );
    await expect
      .poll(() => psql("SELECT COUNT(*) FROM sys.requests WHERE text LIKE 'SELECT SUM%'"), { timeout: 30_000 })
      .toBe("1\n");
    running.child.kill("SIGINT");
    expect(await running).toContain("ERROR:  the statement was cancelled");
  });

  test("it needs TLS and a token, and the read-only token changes nothing", async () => {
    expect(await psql("SELECT 1", { PGSSLMODE: "disable" })).toContain("needs TLS");
    expect(await psql("SELECT 1", { PGPASSWORD: token("write").slice(1) })).toContain(
      "not one of this cluster's tokens",
    );
    const writes = [
      "DELETE FROM stars",
      "SET chunk.max_rows = 5",
      "DROP VIEW near",
      "\\copy stars FROM 'stars.csv' CSV HEADER\n",
    ];
    const said = await psql(
      `${writes.join(";\n")}BEGIN READ WRITE; INSERT INTO stars VALUES (1, 1, 9, 1); COMMIT; SELECT COUNT(*) FROM near`,
      { PGPASSWORD: token("read") },
    );
    expect([said.split("\n")[0], said.match(/the token is read-only/g).length]).toEqual(["2", 5]);
  });
});

test.skipIf(!CAN_CHANGE_USER)("with no secrets, another user of the machine is refused", async () => {
  const { port } = await started(undefined, {});
  const program = `const s = require("net").connect(${port}, "127.0.0.1"); s.write(Buffer.from("${send.startup().toString("hex")}", "hex")); s.pipe(process.stdout)`;
  expect((await asOtherUser(["-e", program]).ended).stdout).toMatch(/^E.*FATAL.*28000.*only the user who runs it/s);
});

test("a port that is named must be free", async () => {
  const taken = createServer().listen(0, "127.0.0.1");
  await once(taken, "listening");
  onTestFinished(() => void taken.close());
  const flags = [
    "--dir",
    scratch(onTestFinished),
    "--nodes",
    "1",
    "--port",
    "0",
    "--pg-port",
    String(taken.address().port),
  ];
  expect(await arrayview(["up", ...flags])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("cannot serve PostgreSQL's protocol"),
  });
});
