import { readFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { connect } from "../../client/index.ts";
import { LIMITS } from "../../shared/base/limits.ts";
import { TestCluster } from "../support/cluster.ts";
import { sessionWith } from "../support/served.ts";

const page = (name) => readFileSync(new URL(`../../docs/${name}.md`, import.meta.url), "utf8");
const blocksIn = (text) => [...text.matchAll(/```sql\n([^`]*)```/g)].map(([, sql]) => sql);

test("every statement in the reference runs, and its views have the columns that it says", async () => {
  const cluster = await TestCluster.start();
  const blocks = blocksIn(page("sql"));
  for (const sql of [
    ...blocks.slice(0, -1),
    ...["views", "indexes", "layouts", "doctor"].flatMap((name) => blocksIn(page(name))),
  ])
    expect((await cluster.sql(sql)).notices).toEqual([]);
  const names = async (view) => (await cluster.rows(`DESCRIBE ${view}`)).map(([name]) => name).join(", ");
  expect([await names("seen"), await names("company")]).toEqual(["id, times, brightest, ra, dec", "t, x, y, n"]);
  await cluster.sql(blocks.at(-1));
  expect((await cluster.rows("SHOW VIEWS")).map(([name]) => name)).toEqual(["coarse"]);
});

test("each mapping in the table of views.md matches the cells that it says", async () => {
  const cluster = await TestCluster.start();
  const cells = Array.from({ length: 30 }, (_, i) => `(${i})`);
  await cluster.sql(`CREATE ARRAY line <> [i=0,29]; INSERT INTO line VALUES ${cells}`);
  const examples = [...page("views").matchAll(/^\| `(.+)` +\| `(.+)` +\| \d+ +\| ([\d, ]*\d) +\|$/gm)];
  expect(examples).toHaveLength(5);
  for (const [, on, shape, shown] of examples) {
    const join = `line a SIMILARITY JOIN line b ON ${on} WITH SHAPE ${shape}`;
    const rows = await cluster.rows(`SELECT b.i FROM ${join} WHERE a.i = 7 ORDER BY b.i`);
    expect(rows.join(", "), on).toBe(shown);
  }
});

const recipes = page("recipes")
  .split(/^## /m)
  .slice(1)
  .map((text) => [text.split("\n")[0], text]);

test.each(recipes)("the recipe '%s' gives the table that it shows", async (_, text) => {
  const cluster = await TestCluster.start();
  const { columns, rows, notices } = await cluster.sql(blocksIn(text).join(""));
  const [header, , ...shown] = [...text.matchAll(/^\|(.*)\|$/gm)].map(([, line]) =>
    line.split("|").map((cell) => cell.trim()),
  );
  expect(columns.map(({ name }) => name)).toEqual(header);
  expect(rows.map((row) => row.map((cell) => String(cell ?? "NULL")))).toEqual(shown);
  expect(notices).toEqual([]);
});

test("the watcher of the moving window raises the alerts that the recipe says", async () => {
  const [, text] = recipes.find(([title]) => title === "A moving window with alerts");
  const [definitions, changes] = blocksIn(text)[0].split("\n\n");
  const live = await connect((await sessionWith(await TestCluster.start())).url);
  onTestFinished(() => live.close());
  const { version: since } = await live.sql(definitions);
  await live.sql(changes);
  const db = { watch: (view, options) => live.watch(view, { ...options, follow: false }) };
  const alerts = [];
  const AsyncFunction = (async () => {}).constructor;
  await new AsyncFunction("db", "since", "alert", /```js\n([^`]*)```/.exec(text)[1])(db, since, ({ id }) =>
    alerts.push(id),
  );
  expect(alerts).toEqual([1, 4]);
});

/** How each limit's row begins. */
const LIMIT_ROWS = {
  statementBytes: "The text of a request's statements",
  expressionDepth: "Levels of an expression",
  expressionTerms: "Terms of an expression",
  repeatedTerms: "Terms that `BETWEEN`",
  planDepth: "Depth of a query or an expression",
  planSources: "Arrays that a query reads",
  joins: "Joins in one `FROM`",
  repeatedRows: "Rows that a series",
  frameRows: "Rows in all the frames",
  nearest: "The k of `NEAREST`",
  shapeOffsets: "Offsets in a shape",
  likeSteps: "Steps that `LIKE` takes back in one value",
  patternCharacters: "A regular expression",
  preparedStatements: "Prepared statements",
  portals: "Portals and cursors",
  savepoints: "Savepoints",
  settingCharacters: "A setting's value",
  unnestedItems: "Items of a list",
  nameLength: "A name",
  indexes: "Indexes that users have made",
  dimensions: "Dimensions of an array",
  columns: "Columns of an array or result",
  valueCharacters: "A string",
  chunksPerArray: "Cells of a declared chunk grid that hold rows",
  batchRows: "Rows of a batch",
  bodyBytes: "The body of a batch or a restore",
  queuedBatches: "Batches that are open at once",
  batchIdLength: "A batch id",
  sourceColumns: "Columns of a file or a body",
  textRowCharacters: "A row of a text file",
  arrowBytes: "An Arrow record batch",
  arrowRows: "Rows of an Arrow record batch",
  arrowMetadataBytes: "The metadata of an Arrow message",
  astropyMetadataCharacters: "astropy's list of columns",
  changedValues: "Values that one slice of a batch changes in an intermediate array",
  jsonResultValues: "Values in a JSON result",
  jsonResultBytes: "The rows of a JSON result",
  resultRowBytes: "One row of a result",
  backlogBytes: "Changes that wait for a slow follower",
  watchers: "Clients that [watch]",
  gridCells: "Cells that `ndarray` returns",
  localNodes: "Nodes on one machine",
  replicas: "Copies of a chunk",
  rules: "[Rules]",
  ruleCharacters: "A rule's condition",
  columnTextBytes: "The texts of one column",
  messageBytes: "A message between processes",
};
const UNITS = { Mi: 2 ** 20, Gi: 2 ** 30, Ti: 2 ** 40 };

test("the page of limits has every limit with its value, and no other", () => {
  const rows = [...page("limits").matchAll(/^\| (.*?) +\| ([\d,]+) ([MGT]i)?/gm)].map(([, what, number, unit]) => [
    Object.keys(LIMIT_ROWS).find((name) => what.startsWith(LIMIT_ROWS[name])) ?? what,
    Number(number.replaceAll(",", "")) * (UNITS[unit] ?? 1),
  ]);
  expect(rows.sort()).toEqual(Object.entries(LIMITS).sort());
});
