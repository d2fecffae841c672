import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parseStatements } from "../../coordinator/sql/parse/statements.ts";
import { SqlText } from "../../coordinator/sql/text.ts";
import { atOnce } from "../../shared/base/runtime/stepwise.ts";
import { TestCluster } from "../support/cluster.ts";
import { Dice } from "../support/dice.ts";
import { mutated, outcomeOf, seeds } from "./support.ts";

const folder = new URL("../cases/", import.meta.url);
/** The statements of each case, in order. */
const SCRIPTS = readdirSync(folder, { recursive: true })
  .filter((file) => file.endsWith(".case"))
  .sort()
  .map((file) => readFileSync(new URL(file, folder), "utf8"))
  .map((text) => [...text.matchAll(/^(?:statement|query).*\n((?:(?!----).+\n)+)/gm)].map(([, sql]) => sql));
const STATEMENTS = SCRIPTS.flat();

const tokensOf = (sql) => sql.match(/'[^']*'|\d[\d.]*|\w+|<>|<=|>=|::|\|\||\S/g) ?? [];
const TOKENS = [...new Set(STATEMENTS.flatMap(tokensOf))];
const NUMBERS =
  `0 -0.0 -1 0.5 1e-320 5e-324 1e15 1e308 -1e308 1e999 2147483648 4294967296 9007199254740992 -9007199254740992
  9007199254740993 9223372036854775807 -9223372036854775808 9223372036854775808 NULL 'NaN' 'Infinity' $1 $0`.split(
    /\s+/,
  );
const STRINGS =
  `'' 'NaN' '%\\' '😀' '0001-01-01' '9999-12-31T23:59:59.999999Z' '1e400' '__proto__' '9999999999999999999weeks'
  '99999999999years' '-999999999days' NULL`.split(/\s+/);
const WRAPPERS =
  `-(#);ABS(#);FLOOR(#);SUM(#);MIN(#);VAR(#);COUNT(DISTINCT #);(# * #);(# / 0);(# % #);POWER(#, #);ROUND(#, #)
  ;CAST(# AS string);CAST(# AS int32);CAST(# AS interval);TO_TIMESTAMP(#);EPOCH(#);COALESCE(#, NULL);NULLIF(#, #);(# IS NULL)
  ;(# IN (#, 1));GREATEST(#, 1e308);(# + 9223372036854775807);(# * 1e308);(# + INTERVAL '9000 years')`.split(/\s*;/);

/** Tokens of one sort can mostly stand for each other, so that the statement gets past the parser. */
const sortOf = (token) =>
  [/^\d/, /^'/, /^[a-z]/, /^[-+*/%]$/, /^[<>=]+$/, /^[A-Z]/].findIndex((sort) => sort.test(token));

function mutant(sql, script, dice) {
  if (dice.chance(0.05)) return mutated(sql, dice).toString();
  const tokens = tokensOf(sql);
  for (let left = dice.pick([1, 1, 1, 2, 4]); left > 0; left--) {
    const anywhere = dice.int(0, tokens.length - 1);
    const place = (sorts) => dice.pick(tokens.flatMap((token, i) => (sorts.includes(sortOf(token)) ? [i] : []))) ?? 0;
    const [number, value] = [place([0]), place([0, 1, 2])];
    const own = tokensOf(dice.pick(script));
    const alike = (at) => dice.pick(own.filter((token) => sortOf(token) === sortOf(tokens[at]))) ?? "";
    const other = tokensOf(dice.pick(dice.chance(0.5) ? script : STATEMENTS));
    const from = dice.int(0, other.length);
    const edits = [
      [anywhere, dice.int(1, 3)],
      [anywhere, dice.int(0, 1), dice.pick(TOKENS)],
      [anywhere, dice.pick([0, Infinity]), ...other.slice(from, from + dice.pick([3, 100]))],
      [anywhere, 1, alike(anywhere)],
      [value, 1, alike(value)],
      [number, 1, dice.pick(NUMBERS)],
      [number, 1, dice.pick(NUMBERS)],
      [place([1]), 1, dice.pick(STRINGS)],
      [value, 1, dice.pick(WRAPPERS).replaceAll("#", () => tokens[value])],
    ];
    tokens.splice(...dice.pick(edits));
  }
  return tokens.join(" ");
}

const parse = (sql) => outcomeOf(sql, () => atOnce(parseStatements(new SqlText(sql))));

test.each(seeds(4))("the parser accepts or refuses 1,000 mutated statements (seed %i)", async (seed) => {
  const dice = new Dice(seed);
  for (let i = 0; i < 1000; i++) {
    const sql = mutant(dice.pick(STATEMENTS), STATEMENTS, dice);
    expect([undefined, "bad_sql", "limit"], sql).toContain((await parse(sql)).error?.code);
  }
});

test.each(seeds(12))("a cluster runs or refuses 150 mutated statements that parse (seed %i)", async (seed) => {
  const dice = new Dice(seed);
  // With little memory, a window over an endless series is soon refused.
  const cluster = await TestCluster.start({ nodes: dice.int(1, 2), seed, cacheBytes: 2 ** 24 });
  const script = dice.pick(SCRIPTS);
  const run = (sql) => outcomeOf(sql, () => cluster.sql(sql, [dice.pick([1, "x", null, -1e308, true])]));
  for (const [step, original] of script.entries()) {
    const count = Math.floor((150 * (step + 1)) / script.length) - Math.floor((150 * step) / script.length);
    // Before the original, a mutant takes its name, and all that follows meets the odd array or view.
    const originalAt = dice.chance(0.8) ? 0 : count;
    for (let done = 0; done <= count; ) {
      const sql = done === originalAt ? original : mutant(original, script, dice);
      if (done !== originalAt && (await parse(sql)).error) continue;
      await run(sql);
      done++;
    }
  }
  const { value: differences = 0 } = await outcomeOf("verify", () => cluster.differences());
  expect([differences, cluster.errors]).toEqual([0, []]);
});
