import { existsSync, mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { connect } from "../../../dist/client/index.js";
import { readKeys } from "../../../shared/wire/secrets/folder.ts";
import { makeSecrets } from "../../../shared/wire/secrets/make.ts";
import { TestCluster } from "../../support/cluster.ts";
import { scratch, server } from "../../support/processes.ts";

const eventually = (read) => expect.poll(read, { timeout: 30_000 });
const NAMES = ["../x", "/x", "__proto__", "constructor", "toString", "'); process.exit(1); ('", "(a+)+$["];
const filesIn = (folder) => readdirSync(folder, { recursive: true }).sort();

test("names of arrays, views, columns, batches and nodes are neither paths nor code", async () => {
  const folder = scratch(onTestFinished);
  const start = (args) => {
    const running = server(args);
    onTestFinished(() => running.stop());
    return running;
  };
  const dirOf = (name) => ["--dir", join(folder, name)];
  const coordinator = start([
    "coordinator",
    ...dirOf("c"),
    ..."--nodes 2 --port 0 --listen tcp://127.0.0.1:*".split(" "),
  ]);
  await eventually(coordinator.log).toContain("waiting for nodes");
  const [address] = /tcp:[^"]+/.exec(coordinator.log());
  start(["node", "--id", "../x", ...dirOf("a"), "--coordinator", address]);
  start(["node", "--id", "__proto__", ...dirOf("b"), "--coordinator", address]);
  const db = await connect(await coordinator.url());
  onTestFinished(db.close);

  for (const name of NAMES) {
    await db.sql(`CREATE ARRAY "${name}" <"${name}":string> [i];
        CREATE ARRAY VIEW "${name}/v" AS SELECT "${name}", COUNT(*) AS n FROM "${name}" GROUP BY "${name}"`);
    const load = () => db.load(name, [{ i: 1, [name]: name }], { id: name });
    expect([(await load()).duplicate, (await load()).duplicate]).toEqual([false, true]);
    const { columns, rows } = await db.sql(`SELECT * FROM "${name}/v" WHERE "${name}" LIKE $1`, [name]);
    expect([columns[0].name, rows]).toEqual([name, [[name, 1]]]);
  }
  expect((await db.status()).nodes.map(({ id }) => id).sort()).toEqual(["../x", "__proto__"]);
  expect(
    filesIn(folder).filter(
      (file) =>
        !/^[abc](\/(lock|identity|witness|runs-list|catalog|(runs|views|events1-[a-z]+)-\d+)[.\w]*)?$/.test(file),
    ),
  ).toEqual([]);
});

test("names that every object has are no functions, types, shapes, units or settings", async () => {
  const cluster = await TestCluster.start({ nodes: 1 });
  await cluster.sql("CREATE ARRAY A <t:timestamp> [x:double; y:double]; INSERT INTO A VALUES (1, 1, '2024-01-01')");
  const joined = "SELECT COUNT(*) FROM A a SIMILARITY JOIN A b ON a.x = b.x AND a.y = b.y WITH SHAPE";
  for (const name of ["__proto__", "constructor"])
    for (const sql of [
      `SELECT ${name}(x) FROM A`,
      `SELECT CAST(x AS ${name}) FROM A`,
      `SELECT DATE_TRUNC('${name}', t) FROM A`,
      `SELECT t + INTERVAL '1 ${name}' FROM A`,
      `SELECT * FROM sys.${name}`,
      `CREATE ARRAY B <v:${name}> [i]`,
      `SET ${name} = 1`,
      `${joined} ${name}(1)`,
      `${joined} SPHERE(1 ${name})`,
    ])
      await expect(cluster.sql(sql), sql).rejects.toMatchObject({
        code: expect.stringMatching(/bad_sql|bad_input|not_found/),
      });
});

test("names of nodes do not lead out of the folder of secrets", async () => {
  const folder = scratch(onTestFinished);
  const inner = join(folder, "inner");
  await expect(makeSecrets(inner, ["../x"])).rejects.toThrow("cannot name a key");
  expect(existsSync(inner)).toBe(false);
  await makeSecrets(folder, ["x"]);
  mkdirSync(inner);
  expect(() => readKeys(inner, "../x")).toThrow("has no ../x.key");
});
