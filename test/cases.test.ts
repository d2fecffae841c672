import { readdirSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { TestCluster } from "./support/cluster.ts";

const folder = new URL("cases/", import.meta.url);
const files = readdirSync(folder, { recursive: true }).filter((file) => file.endsWith(".case"));

describe.each([1, 3])("on %i node(s)", (nodes) => {
  test.each(files)("%s", async (file) => {
    const cluster = await TestCluster.start({ nodes });
    const steps = readFileSync(new URL(file, folder), "utf8").trim().split(/\n\n+/);
    for (const step of steps) await play(cluster, step.replace(/^(#.*(\n|$))+/, ""));
    expect(await cluster.differences()).toBe(0);
  });
});

async function play(cluster, step) {
  const [head, ...body] = step.split("\n");
  const [action, outcome = ""] = head.split(" -> ");
  const [kind, array, ...options] = action.split(" ");
  if (kind === "query") return checkQuery(cluster, body, outcome);
  expect(["statement", "batch"]).toContain(kind);
  const { on_error: onError, ...rest } = pairsIn(options);
  const running =
    kind === "batch" ? cluster.batch(array, body.join("\n"), { ...rest, onError }) : cluster.sql(body.join("\n"));
  if (!outcome.startsWith("error ")) return checkFields(await running, outcome, step);
  const [, code, ...words] = outcome.split(" ");
  const error = await running.catch((thrown) => thrown);
  expect(error.code, `${step}\n${error.message}`).toBe(code);
  // Not in the quoted statement that follows the first line.
  for (const word of words) expect(error.message.split("\n")[0].toLowerCase(), step).toContain(word.toLowerCase());
}

async function checkQuery(cluster, body, outcome) {
  const divider = body.indexOf("----");
  const sql = body.slice(0, divider).join("\n");
  const { columns, rows, stats } = await cluster.sql(sql);
  const ordered = (lines) => (/ORDER BY/i.test(sql) ? lines : lines.toSorted());
  expect(columns.map(({ name }) => name).join(" | "), sql).toBe(body[divider + 1]);
  const expected = ordered(body.slice(divider + 2));
  const given = ordered(rows.map((row) => row.map((cell) => cell ?? "NULL").join(" | ")));
  expect(
    given.map((line, i) => roundedLike(expected[i] ?? "", line)),
    sql,
  ).toEqual(expected);
  checkFields(stats, outcome, sql);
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
