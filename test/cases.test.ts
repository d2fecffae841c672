import { cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pino } from "pino";
import { describe, expect, onTestFinished, test } from "vitest";
import { serveHttp } from "../coordinator/server/http/server.ts";
import { formatInterval, parseInterval } from "../shared/data/values/intervals.ts";
import { formatTimestamp, parseTimestamp } from "../shared/data/values/timestamps.ts";
import { servePostgres } from "./postgres/support.ts";
import { TestCluster } from "./support/cluster.ts";
import { arrayview, scratch } from "./support/processes.ts";

const folder = new URL("cases/", import.meta.url);
const files = readdirSync(folder, { recursive: true }).filter((file) => file.endsWith(".case"));

const textOf = (file) => readFileSync(new URL(file, folder), "utf8");

describe.each([1, 3])("on %i node(s)", (nodes) => {
  // Each command starts a process, and how a file is read does not depend on the nodes.
  test.each(files.filter((file) => nodes > 1 || !/^arrayview /m.test(textOf(file))))("%s", async (file) => {
    const cluster = await TestCluster.start({ nodes });
    // With one node, plain SQL goes over PostgreSQL's protocol. There a cast to FLOAT has 64 bits, and each query runs twice.
    const isPlain = nodes === 1 && !/(::| AS )float\b|sys\.queries/i.test(textOf(file));
    const postgres = isPlain ? await (await servePostgres(cluster)).connect() : undefined;
    let started;
    const outside = () => (started ??= outsideOf(cluster, file));
    for (const step of textOf(file).trim().split(/\n\n+/))
      await play(cluster, postgres, outside, step.replace(/^(#.*(\n|$))+/, ""));
    expect(await cluster.differences()).toBe(0);
  });
});

/** The cluster's URL, and a working folder with a copy of the `files` beside the case. */
async function outsideOf(cluster, file) {
  const cwd = scratch(onTestFinished);
  const given = new URL("files", new URL(file, folder));
  if (existsSync(given)) cpSync(given, cwd, { recursive: true });
  const server = await serveHttp(cluster.coordinator, { host: "127.0.0.1", port: 0 }, pino({ level: "silent" }));
  onTestFinished(() => server.close());
  return { url: server.url, cwd };
}

async function play(cluster, postgres, outside, step) {
  const [head, ...body] = step.split("\n");
  const [action, outcome = ""] = head.split(" -> ");
  const [kind, ...words] = [...action.matchAll(/'([^']*)'|\S+/g)].map(([word, quoted]) => quoted ?? word);
  const text = body.join("\n");
  switch (kind) {
    case "query":
      return checkQuery(cluster, postgres, body, outcome);
    case "statement":
      // Only the protocol has lists.
      if (postgres && !text.includes("ARRAY_AGG")) return checkOverPostgres(postgres, text, outcome, step);
      return checkOutcome(cluster.sql(text), outcome, step);
    case "batch": {
      const { on_error: onError, ...rest } = pairsIn(words.slice(1));
      return checkOutcome(cluster.batch(words[0], text, { ...rest, onError }), outcome, step);
    }
    case "request":
      return checkOutcome(post(await outside(), text), outcome, step);
    case "file":
      return writeFileSync(join((await outside()).cwd, words[0]), `${text}\n`);
    case "arrayview":
      return checkCommand(await outside(), words, outcome, step);
    default:
      throw new Error(`unknown step: ${head}`);
  }
}

async function post({ url }, body) {
  const response = await fetch(`${url}/v1/sql`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body,
  });
  const reply = await response.json();
  return response.ok ? reply : Promise.reject(reply.error);
}

async function checkOutcome(running, outcome, step) {
  if (!outcome.startsWith("error ")) return checkFields(await running, outcome, step);
  const [, code, ...words] = outcome.split(" ");
  const error = await running.catch((thrown) => thrown);
  expect(error.code, `${step}\n${error.message}`).toBe(code);
  // Not in the quoted statement that follows the first line.
  for (const word of words) expect(error.message.split("\n")[0].toLowerCase(), step).toContain(word.toLowerCase());
}

async function checkCommand({ url, cwd }, args, outcome, step) {
  const { status, stderr } = await arrayview([...args, "--url", url], { cwd });
  const [expected, ...words] = outcome.split(" ");
  expect(status, `${step}\n${stderr}`).toBe(expected === "error" ? 1 : 0);
  for (const word of words) expect(stderr.toLowerCase(), step).toContain(word.toLowerCase());
}

async function checkQuery(cluster, postgres, body, outcome) {
  const divider = body.indexOf("----");
  const sql = body.slice(0, divider).join("\n");
  const { columns, rows, stats } = await cluster.sql(sql);
  const ordered = (lines) => (/ORDER BY[^)]*$/i.test(sql) ? lines : lines.toSorted());
  expect(columns.map(({ name }) => name).join(" | "), sql).toBe(body[divider + 1]);
  const expected = ordered(body.slice(divider + 2));
  const given = ordered(rows.map((row) => row.map((cell) => cell ?? "NULL").join(" | ")));
  expect(
    given.map((line, i) => roundedLike(expected[i] ?? "", line)),
    sql,
  ).toEqual(expected);
  checkFields(stats, outcome, sql);
  if (!postgres || /\bsys\.|^(SHOW|EXPLAIN)|;\s/i.test(sql)) return;
  const result = await postgres.raw(sql);
  // It lacks the grouping columns that are not selected, which come first.
  const [skipped, types] = [columns.length - result.fields.length, columns.map(({ type }) => type)];
  expect(skipped === 0 || (skipped > 0 && /GROUP BY/i.test(sql)), sql).toBe(true);
  const spelt = (row) => row.map((cell, i) => cell && asJson(cell, types[skipped + i]));
  const linesOf = (all) =>
    ordered(all.map((row) => JSON.stringify(row.map((cell) => (cell === null ? cell : String(cell))))));
  expect(linesOf(result.rows.map(spelt)), sql).toEqual(linesOf(rows.map((row) => row.slice(skipped))));
}

function asJson(text, type) {
  if (type === "bool") return text === "t";
  if (type === "timestamp") return formatTimestamp(parseTimestamp(text));
  return type === "interval" ? formatInterval(parseInterval(text)) : text;
}

/** What HTTP refuses must be refused with the same words. */
async function checkOverPostgres(postgres, sql, outcome, step) {
  const error = await postgres.query(sql).then(
    () => undefined,
    (thrown) => thrown,
  );
  expect(error !== undefined, `${step}\n${error?.message}`).toBe(outcome.startsWith("error "));
  // The place comes as a position.
  const words = error
    ? outcome
        .split(" ")
        .slice(2)
        .filter((word) => !error.position || !/^(line|column|\d+)$/.test(word))
    : [];
  for (const word of words) expect(error.message.toLowerCase(), step).toContain(word.toLowerCase());
}

/** `line`, with each number that is within the last digit of an expected `~number` spelled like that one. */
function roundedLike(expected, line) {
  const wanted = expected.split(" | ");
  const isNear = (cell, near) => Math.abs(cell - near.slice(1)) <= 10 ** -(near.split(".")[1]?.length ?? 0);
  return line
    .split(" | ")
    .map((cell, i) => (wanted[i]?.startsWith("~") && isNear(cell, wanted[i]) ? wanted[i] : cell))
    .join(" | ");
}

function pairsIn(words) {
  return Object.fromEntries(words.filter(Boolean).map((word) => word.split("=")));
}

function checkFields(result, outcome, step) {
  for (const [name, value] of Object.entries(pairsIn(outcome.split(" "))))
    expect(String(result[name]), step).toBe(value);
}
