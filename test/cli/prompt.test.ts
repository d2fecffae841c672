import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { Completion } from "../../cli/repl/completion.ts";
import { History } from "../../cli/repl/history.ts";
import { onOneLine, splitStatements } from "../../cli/repl/statements.ts";
import { connect } from "../../dist/client/index.js";
import { TestCluster } from "../support/cluster.ts";
import { arrayview, scratch, up } from "../support/processes.ts";
import { HAS_TERMINAL, KEYS, onTerminal } from "../support/terminal.ts";

/** Ten billion pairs, which no test waits for. */
const ENDLESS = "SELECT a.x, SUM(b.id) AS s FROM Q a SIMILARITY JOIN Q b ON a.x = b.x WITH SHAPE BOX(*:*) GROUP BY a.x";

test.each([
  ["SELECT 1; SELECT\n", ["SELECT 1;"], "SELECT\n"],
  [`SELECT 'a;''b', "c;" -- d;\n/* e; */ - 1 / 2;\n`, [`SELECT 'a;''b', "c;" -- d;\n/* e; */ - 1 / 2;`], ""],
  ["SELECT 'open;\n", [], "SELECT 'open;\n"],
  ["/*/ open;\n", [], "/*/ open;\n"],
  ["-- it's nothing\n ;; /* at all */\n", [], ""],
  ["SELECT 1; -- don't\n", ["SELECT 1;"], ""],
  ["CREATE ARRAY A <> [x=0,9; y=0,9]; SELECT 1;\n", ["CREATE ARRAY A <> [x=0,9; y=0,9];", "SELECT 1;"], ""],
  ["CREATE ARRAY A <> [x=0,9; -- ]\n", [], "CREATE ARRAY A <> [x=0,9; -- ]\n"],
  [`SELECT '[', "[" /* [ */;\n`, [`SELECT '[', "[" /* [ */;`], ""],
])("%j is split where its statements end", (sql, statements, rest) => {
  expect(splitStatements(sql)).toEqual({ statements, rest });
});

test("a statement on one line means what it did on several", () => {
  expect(onOneLine("SELECT 'a  -- b', -- c\n  1 -/* d */- 2\n;")).toBe("SELECT 'a  -- b', 1 - - 2 ;");
});

test("the history's file is private, shared, and kept short", () => {
  const path = join(scratch(onTestFinished), "history");
  writeFileSync(path, Array.from({ length: 2500 }, (_, i) => `SELECT ${i};\n`).join(""), { mode: 0o644 });
  const [one, other] = [new History(path), new History(path)];
  for (const _ of ["first", "again"]) one.add("SELECT\n'one';");
  other.add("SELECT 'other';");
  expect(new History(path).entries.slice(0, 3)).toEqual(["SELECT 'other';", "SELECT 'one';", "SELECT 2499;"]);
  expect([statSync(path).mode & 0o777, readFileSync(path, "utf8").split("\n").length - 1]).toEqual([0o600, 1002]);
});

test("completion offers what can stand at the cursor", async () => {
  const cluster = await TestCluster.start({ nodes: 1 });
  await cluster.sql(`CREATE ARRAY Stars <mag:double, "my col":int, "m\x1b[2J":int> [x]; CREATE ARRAY sites <mass:int> [y];
    CREATE ARRAY VIEW seen AS SELECT x, COUNT(*) AS many FROM Stars GROUP BY x`);
  const completion = new Completion({ sql: (sql) => cluster.sql(sql) });
  const offered = async (text) => (await completion.complete(...text.split("|")))[0];
  for (const [text, candidates] of [
    ["sel|", ["select"]],
    ["SELECT 1; DE|", ["DELETE", "DESCRIBE"]],
    ["SELECT * FROM a SIMI|", ["SIMILARITY"]],
    ["SELECT * FROM s|", ["stars", "seen", "sites"]],
    ["\\d st|", ["Stars"]],
    ["SELECT a.m| FROM stars a", ['"my col"', "mag"]],
    ["SELECT *\nFROM seen\nWHERE man|", ["many"]],
    ["SELECT mas|", ["mass"]],
    ['SELECT "my |', ['"my col"']],
    ["SELECT 'ma|", []],
    ["SELECT -- ma|", []],
  ]) {
    expect(await offered(text), text).toEqual(candidates);
  }
  await cluster.sql("CREATE ARRAY zones <> [z]");
  completion.forget();
  expect(await offered("DESCRIBE z|")).toEqual(["zones"]);
  const unreachable = new Completion({ sql: () => Promise.reject(new Error("down")) });
  expect(await unreachable.complete("SELECT 1 FR", "")).toEqual([["FROM"], "FR"]);
});

describe.skipIf(!HAS_TERMINAL)("on a terminal", () => {
  let removeFolder;
  const cwd = scratch((remove) => (removeFolder = remove));
  const sql = (args = [], env = {}) => onTerminal(["sql", "--dir", "data", ...args], { cwd, env });
  const PROMPT = /arrayview> $/;
  beforeAll(async () => {
    const cluster = await up(join(cwd, "data"), ["--nodes", "1"]);
    const db = await connect(cluster.url);
    await db.sql("CREATE ARRAY Q <id:int> [x]");
    await db.load(
      "Q",
      Array.from({ length: 100_000 }, (_, x) => ({ id: x, x })),
    );
    await db.close();
    await cluster.stop();
  });
  afterAll(() => removeFolder());

  test("the prompt takes several lines, completes, shows the first rows, and remembers", async () => {
    const env = { ARRAYVIEW_HISTORY: join(cwd, "history") };
    const first = sql([], env);
    await first.sees(PROMPT);
    first.type("SELECT '東;' AS a, -- note;\r");
    await first.sees(/\.\.\. $/);
    first.type("9007199254740993 AS b;\r");
    await first.sees(/a {19}b\n--- {2}-{16}\n東; {2}9007199254740993\n1 row \(.*s\)\narrayview> /);
    first.type("SELECT * FROM q WHERE x >= 0 ORD");
    await first.sees(/ORD/);
    first.type(KEYS.tab);
    await first.sees(/ER/);
    first.type(" BY x;\r");
    await first.sees(/\n99 {2}99\n100 rows shown \(.*\); there are more.*\narrayview> /);
    first.type("\\rows 2\rSELECT nope;\r\\nope\r\\d q\r\\?\r");
    await first.sees(/no column nope.*no command \\nope.*dimension.*2 rows \(.*Ctrl-D.*arrayview> /s);
    first.type(KEYS.ctrlD);
    expect(await first.status()).toBe(0);
    expect(statSync(env.ARRAYVIEW_HISTORY).mode & 0o777).toBe(0o600);

    const second = sql([], env);
    await second.sees(PROMPT);
    second.type(KEYS.up.repeat(7) + KEYS.enter);
    await second.sees(/\n東; {2}9007199254740993\n/);
    second.type("\\q\r");
    expect(await second.status()).toBe(0);
  });

  test("at the prompt, Ctrl-C drops a line or cancels a statement, and the cluster stays", async () => {
    const prompt = sql();
    await prompt.sees(PROMPT);
    prompt.type("SELECT pid FROM sys.nodes;\r");
    const [, pid] = /(\d+)\n1 row/.exec(await prompt.sees(/1 row.*\narrayview> /));
    prompt.type(`SELECT 'open\rDROP ARRAY Q;${KEYS.ctrlC}`);
    await prompt.sees(/\^C\narrayview> /);
    prompt.type(`CREATE ARRAY VIEW slow AS ${ENDLESS}; DROP ARRAY Q CASCADE;\r`);
    await prompt.sees(/building slow: \d+%/);
    prompt.type(KEYS.ctrlC);
    await prompt.sees(/cancelled\narrayview> /);
    // This one would wait for a build that went on.
    prompt.type("CREATE ARRAY VIEW slow AS SELECT COUNT(*) AS n FROM Q; SELECT n FROM slow; DROP ARRAY VIEW slow;\r");
    await prompt.sees(/created the view slow.*100000.*dropped.*arrayview> /s);
    prompt.type("SELECT pid FROM sys.nodes;\r");
    await prompt.sees(new RegExp(`${pid}\n1 row.*\narrayview> `));
    prompt.type(KEYS.ctrlD);
    expect(await prompt.status()).toBe(0);
    expect(() => process.kill(Number(pid), 0)).toThrow("ESRCH");
  });

  test("Ctrl-C ends a script with 130, and leaves no view, file or cluster", async () => {
    const script = sql([`CREATE ARRAY VIEW slow AS ${ENDLESS}; SELECT * FROM slow`, "-o", "slow.parquet"]);
    await script.sees(/building slow: \d+%/);
    const { nodes, builds } = JSON.parse((await arrayview(["status", "--json", "--dir", "data"], { cwd })).stdout);
    expect(builds).toMatchObject([{ view: "slow" }]);
    script.type(KEYS.ctrlC);
    expect(await script.status()).toBe(130);
    expect(script.text()).toMatch(/cancelled\n$/);
    expect(() => process.kill(nodes[0].pid, 0)).toThrow("ESRCH");
    expect(existsSync(join(cwd, "data", "url"))).toBe(false);
    expect(readdirSync(cwd).filter((name) => /slow|part/.test(name))).toEqual([]);
    expect((await arrayview(["sql", "SHOW VIEWS", "--format", "csv", "--dir", "data"], { cwd })).stdout).toBe(
      "name,sql\n",
    );
  });

  test("no result can command the terminal", async () => {
    const binary = sql(["SELECT 1", "--format", "parquet"]);
    expect(await binary.status()).toBe(2);
    expect(binary.text()).toContain("use -o FILE or a pipe");
    const text = sql(["SELECT '\x1b[2J' AS a", "--format", "csv"]);
    expect(await text.status()).toBe(0);
    expect(text.raw()).toBe("a\r\n\\u001b[2J\r\n");
  });
});
