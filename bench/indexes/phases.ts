import { sum } from "d3-array";
import type { Session } from "../../client/session.ts";
import { toArrowStream } from "../../formats/arrow/to-arrow.ts";
import { upTo } from "../../shared/base/collections.ts";
import { type Random, randomInteger, seededRandom } from "../../shared/base/runtime/random.ts";
import { numberColumn } from "../../shared/data/columns/column.ts";
import type { Field } from "../../shared/data/types.ts";
import { onCluster } from "../harness/cluster.ts";
import { SEED } from "../harness/data.ts";
import { type Findings, target } from "../harness/report.ts";

const ROWS = 2_000_000;
const COLUMNS = upTo(6).map((column) => `c${column}`);
const FAVOURITES = ["c0", "c3", "c1", "c4", "c0"];
/**
 * The share of lookups that are by the phase's favourite column. The rest are by columns that are never a favourite.
 */
const FAVOURITE_SHARE = 0.95;
const OTHERS = COLUMNS.filter((column) => !FAVOURITES.includes(column));
const PHASE_MS = 10_000;
const KEYS = 200_000;
const LEAST_SPEED_UP = 2;
/** The budget holds this many indexes, and so many are chosen at random. */
const INDEXES_HELD = 2;
/** The tuner's default settings suit phases of a day. These are scaled to phases of seconds. */
const TUNING =
  "SET indexes.auto = true; SET indexes.budget_mb = 30; SET indexes.fading = '1 second'; SET indexes.window = '5 seconds'";

/** Each policy gives the statements to run at the start of a phase. Their time counts as part of the phase. */
const POLICIES: Record<string, (phase: number, random: Random) => string | undefined> = {
  "no indexes": () => undefined,
  "random choice"(_, random) {
    const chosen = COLUMNS.map((column) => ({ column, rank: random() })).sort((a, b) => a.rank - b.rank);
    const statementOf = ({ column }: { column: string }, rank: number): string =>
      rank < INDEXES_HELD
        ? `CREATE INDEX IF NOT EXISTS on_${column} ON wide (${column})`
        : `DROP INDEX IF EXISTS on_${column}`;
    return chosen.map(statementOf).join(";");
  },
  "self-tuning, knapsack": (phase) => (phase === 0 ? `${TUNING}; SET indexes.fill = 'knapsack'` : undefined),
  "self-tuning, interleaving": (phase) => (phase === 0 ? `${TUNING}; SET indexes.fill = 'interleave'` : undefined),
};

/** One client asks without a pause, mostly by a column that changes with each phase. */
export async function phases(): Promise<Findings> {
  const results = [];
  for (const [name, policy] of Object.entries(POLICIES))
    results.push({ name, ...(await onCluster((session) => play(session, policy))) });
  const [none, random, ...tuned] = results;
  for (const { name, total, stale } of tuned) {
    target(total >= LEAST_SPEED_UP * none.total, `${name} finishes under twice the queries of no indexes`);
    target(total > random.total, `${name} does not beat random choice`);
    target(stale === 0, `${name} keeps the index of an earlier phase`);
  }
  return {
    title: `Lookups finished in ${FAVOURITES.length} phases of ${PHASE_MS / 1000} s, on ${ROWS} rows; ${100 * FAVOURITE_SHARE}% are by the phase's column of ${COLUMNS.length}`,
    columns: ["", "by phase", "in all", "times as many", "phases that ended with the last one's index"],
    rows: results.map(({ name, counts, total, stale }) => [name, counts.join(" "), total, total / none.total, stale]),
  };
}

async function play(session: Session, policy: (typeof POLICIES)[string]) {
  const [random, choices] = [seededRandom(SEED), seededRandom(SEED + 1)];
  const fields = ["x", ...COLUMNS].map((name): Field => ({ name, type: "int64" }));
  const columns = fields.map(() => numberColumn(new Float64Array(ROWS).map(() => randomInteger(random, KEYS))));
  const attributes = COLUMNS.map((name) => `${name}:int64`);
  await session.sql(`SET indexes.auto = false; CREATE ARRAY wide <${attributes}> [x=0,*] DUPLICATES`);
  await session.batch("wide", [toArrowStream(fields, { columns, length: ROWS })]);

  const counts = FAVOURITES.map(() => 0);
  let stale = 0;
  for (const [phase, favourite] of FAVOURITES.entries()) {
    const endMs = performance.now() + PHASE_MS;
    const statements = policy(phase, choices);
    if (statements) await session.sql(statements);
    for (; performance.now() < endMs; counts[phase]++) {
      const column = random() < FAVOURITE_SHARE ? favourite : OTHERS[randomInteger(random, OTHERS.length)];
      await session.sql(`SELECT x FROM wide WHERE ${column} = ${randomInteger(random, KEYS)}`);
    }
    const held = (await session.status()).indexes.filter(({ state }) => state !== "dropped");
    stale += Number(held.some(({ column }) => column === FAVOURITES[phase - 1]));
  }
  return { counts, total: sum(counts), stale };
}
