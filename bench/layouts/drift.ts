/**
 * Queries by one column after another. The manager and the best single layout really run them, by turns on twin arrays.
 * The other policies are worked out from what each query took in each layout, and what each layout took to make. The
 * machine's speed drifts, so those are then scaled by what the best single layout really took over what was worked out
 * for it.
 */

import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type { Session } from "../../client/session.ts";
import { indexOfLeast, inGroups, sumOf, upTo } from "../../shared/base/collections.ts";
import { randomInteger, seededRandom } from "../../shared/base/runtime/random.ts";
import type { JsonValue } from "../../shared/data/values/display.ts";
import { onCluster } from "../harness/cluster.ts";
import { hasItsFile, SEED } from "../harness/data.ts";
import { type Findings, inPercent, seconds, target } from "../harness/report.ts";
import { median } from "../harness/statistics.ts";
import { timed, timedEach } from "../harness/timing.ts";
import { type Catalogue, cataloguesIn } from "./catalogues.ts";
import { greedyCost, offlineOptimum } from "./optimum.ts";

/** The column of each phase. */
const SEQUENCES = { drifting: [0, 1, 2, 0], steady: [0, 0, 0, 0] };
const QUERIES_PER_COLUMN = 16;
const WANTED_SHARE = 0.03;
const REPEATS = 3;
const QUERIES_PER_TURN = 20;
const GREEDY_WINDOW = 16;
const POLL_MS = 5;
const LEAST_GAIN = 0.32;
const MOST_STEADY_LOSS = 0.1;

type Query = (array: string) => Promise<readonly (readonly JsonValue[])[]>;

/** What each layout took: to make, and for each query. */
interface Survey {
  readonly layouts: readonly string[];
  readonly switchMs: readonly number[];
  readonly queryMs: readonly (readonly number[])[];
}

export async function drift({ data, phaseQueries }: { data: string; phaseQueries: number }): Promise<Findings> {
  const results = [];
  for (const catalogue of cataloguesIn(data).filter(hasItsFile))
    results.push(...(await onCluster((session) => race(session, catalogue, phaseQueries), { memory: "3GB" })));
  const best = Math.max(...results.filter(({ sequence }) => sequence === "drifting").map(({ gain }) => gain));
  target(best >= LEAST_GAIN, `the best gain over a single layout is ${inPercent(best)}%`);
  return {
    title: `Seconds for 4 phases of ${phaseQueries} queries that each want ${100 * WANTED_SHARE}% of the rows, reorganisations included`,
    columns: ["", "position", "greedy", "optimum", "best single", "which is", "ours", "gain, %", "switches", "α"],
    rows: results.map(({ row }) => row),
  };
}

async function race(session: Session, catalogue: Catalogue, phaseQueries: number) {
  await session.sql("SET indexes.auto = false");
  await catalogue.load(session, "fixed");
  const queries = await queriesOf(session, catalogue);
  const { layouts, switchMs, queryMs } = await survey(session, catalogue, queries);
  const results = [];
  for (const [sequence, columns] of Object.entries(SEQUENCES)) {
    const random = seededRandom(SEED);
    const asked = columns.flatMap((column) =>
      upTo(phaseQueries).map(() => column * QUERIES_PER_COLUMN + randomInteger(random, QUERIES_PER_COLUMN)),
    );
    const costs = asked.map((query) => queryMs.map((own) => own[query]));
    const totals = layouts.map((_, layout) => switchMs[layout] + sumOf(costs, (own) => own[layout]));
    const layout = layouts[indexOfLeast(totals)];

    await catalogue.load(session, sequence);
    let single = await pin(session, layout, queries);
    let ours = 0;
    for (const turn of inGroups(asked, QUERIES_PER_TURN, () => 1)) {
      const answers: Awaited<ReturnType<Query>>[] = [];
      for (const query of turn) {
        single += await timed(async () => answers.push(await queries[query]("fixed")));
        single += await reorganisationMs(session);
      }
      for (const [i, query] of turn.entries()) {
        ours += await timed(async () =>
          target(isDeepStrictEqual(await queries[query](sequence), answers[i]), "an answer differs"),
        );
        ours += await reorganisationMs(session);
      }
    }
    const [{ switches, alpha }] = (await session.status()).layouts.filter(({ array }) => array === sequence);
    const workedOut = [totals[0], greedyCost(costs, switchMs, GREEDY_WINDOW), offlineOptimum(costs, switchMs)];
    const others = [...workedOut.map((ms) => (ms * single) / Math.min(...totals)), single].map(seconds);
    const [name, gain] = [`${catalogue.name}, ${sequence}`, 1 - ours / single];
    if (sequence === "steady") target(-gain <= MOST_STEADY_LOSS, `${name} loses ${inPercent(-gain)}%`);
    results.push({ sequence, gain, row: [name, ...others, layout, seconds(ours), inPercent(gain), switches, alpha] });
    await session.sql(`DROP ARRAY ${sequence}`);
  }
  return results;
}

/** For each column, ranges between its quantiles. */
async function queriesOf(session: Session, { columns, measure, sampling }: Catalogue): Promise<Query[]> {
  const random = seededRandom(SEED);
  const queries: Query[] = [];
  for (const column of columns) {
    const sample = `SELECT ${column} FROM fixed WHERE ${sampling} AND ${column} IS NOT NULL ORDER BY 1`;
    const values = (await session.sql(sample)).rows.flat();
    for (const start of upTo(QUERIES_PER_COLUMN).map(() => random() * (1 - WANTED_SHARE))) {
      const ends = [start, start + WANTED_SHARE].map((share) => values[Math.floor(share * values.length)]);
      const where = `WHERE ${column} BETWEEN $1 AND $2`;
      queries.push(async (array) => (await session.sql(`SELECT ${measure} FROM ${array} ${where}`, ends)).rows);
    }
  }
  return queries;
}

async function survey(session: Session, { columns }: Catalogue, queries: readonly Query[]): Promise<Survey> {
  const groups = [...columns.map((left) => columns.filter((column) => column !== left)), columns];
  const layouts = [
    "POSITION",
    ...columns.map((column) => `SORTED BY (${column})`),
    ...groups.map((group) => `ZORDER (${group.join(", ")})`),
    "QDTREE",
  ];
  const [switchMs, queryMs]: [number[], number[][]] = [[], []];
  for (const layout of layouts) {
    switchMs.push(await pin(session, layout, queries));
    const passes: number[][] = [];
    for (let pass = 0; pass < REPEATS; pass++) passes.push(await timedEach(queries, (query) => query("fixed")));
    queryMs.push(queries.map((_, query) => median(passes.map((pass) => pass[query]))));
  }
  return { layouts, switchMs, queryMs };
}

/**
 * Gives the array `fixed` that layout, and returns how long it took. All queries run before a Qd-tree is built, so that
 * it knows them.
 */
async function pin(session: Session, layout: string, queries: readonly Query[]): Promise<number> {
  if (layout === "QDTREE") for (const query of queries) await query("fixed");
  await session.sql("ALTER ARRAY fixed SET LAYOUT POSITION");
  return timed(() => session.sql(`ALTER ARRAY fixed SET LAYOUT ${layout}`));
}

/** Waits for a reorganisation that has begun, and returns the wait, which is charged to the queries in full. */
async function reorganisationMs(session: Session): Promise<number> {
  const isUnderWay = async (): Promise<boolean> =>
    (await session.status()).layouts.some(({ state }) => state === "building");
  const startMs = performance.now();
  if (!(await isUnderWay())) return 0;
  do await sleep(POLL_MS);
  while (await isUnderWay());
  return performance.now() - startMs;
}
