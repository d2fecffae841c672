import { isDeepStrictEqual } from "node:util";
import type { Session } from "../../client/session.ts";
import { upTo } from "../../shared/base/collections.ts";
import { randomInteger, seededRandom } from "../../shared/base/runtime/random.ts";
import { onCluster } from "../harness/cluster.ts";
import { SEED } from "../harness/data.ts";
import { expectSpeedUp, type Findings, seconds, target } from "../harness/report.ts";
import { median } from "../harness/statistics.ts";
import { timed } from "../harness/timing.ts";
import { DUCKDB_VERSION, DuckDb } from "../peers/duckdb.ts";
import { DETECTIONS_EACH, duckDbDetections, loadDetections, nameOf } from "./detections.ts";

const KEYS = 10_000;
const LEAST_SPEED_UP = { lookup: 100, join: 8.5 };
const COLUMNS = ["name", "object"] as const;
/**
 * Each query runs for this long after as long a warm-up, and at least so often. With less, one full garbage collection
 * can decide a median.
 */
const TIMING_MS = 3000;
const LEAST_RUNS = 7;

/** Runs statements, and returns the rows of the last. */
type System = (sql: string) => Promise<readonly (readonly unknown[])[]>;

interface Timing {
  readonly ms: number;
  /** The answers of the first few runs, to compare between systems. */
  readonly answers: number[][];
}

/** Lookups and joins by a text and by a number, with an index and without. */
export async function lookups({ millions }: { millions: number }): Promise<Findings> {
  const rows = 1_000_000 * millions;
  const random = seededRandom(SEED);
  const objects = upTo(KEYS).map(() => randomInteger(random, rows / DETECTIONS_EACH));
  const fillWanted = `INSERT INTO wanted VALUES ${objects.map((object, k) => `(${k}, ${object}, '${nameOf(object)}')`)}`;

  const onOurs = async (session: Session) => {
    await loadDetections(session, rows);
    await session.sql("SET indexes.auto = false; CREATE ARRAY wanted <object:int64, name:string> [k=0,*]");
    await session.sql(fillWanted);
    return measure(async (sql) => (await session.sql(sql)).rows, objects);
  };
  const ours = await onCluster(onOurs, { memory: "3GB" });
  const theirs = await DuckDb.during(async (duck) => {
    await duck.run(`${duckDbDetections(rows)}; CREATE TABLE wanted (k INT, object BIGINT, name VARCHAR)`);
    await duck.run(`${fillWanted}; CHECKPOINT`);
    return measure((sql) => duck.rowsOf(sql), objects);
  });

  const lines = ours.map(({ kind, column, plain, indexed, buildMs }, i) => {
    const [what, speedUp] = [`${kind} by ${column}`, plain.ms / indexed.ms];
    const agrees = ({ answers }: Timing): boolean => isDeepStrictEqual(answers, plain.answers);
    target([indexed, theirs[i].plain, theirs[i].indexed].every(agrees), `the answers to the ${what} differ`);
    expectSpeedUp(speedUp, LEAST_SPEED_UP[kind], `the ${what} with an index`);
    const times = [plain.ms, indexed.ms, speedUp, theirs[i].plain.ms, theirs[i].indexed.ms];
    return [what, ...times, seconds(buildMs), seconds(theirs[i].buildMs)];
  });
  return {
    title: `${rows} rows, ${DETECTIONS_EACH} for each key; joins have ${KEYS} keys. Medians in ms: ours over HTTP, and ${DUCKDB_VERSION}'s in this process`,
    columns: ["", "scan", "index", "times as fast", "DuckDB", "its index", "our build, s", "its build, s"],
    rows: lines,
  };
}

async function measure(system: System, objects: readonly number[]) {
  const results = [];
  for (const column of COLUMNS) {
    const keyOf = (run: number): string =>
      column === "name" ? `'${nameOf(objects[run % KEYS])}'` : `${objects[run % KEYS]}`;
    const queries = [
      (run: number) => `SELECT COUNT(*), SUM(mag) FROM detections WHERE ${column} = ${keyOf(run)}`,
      () => `SELECT COUNT(*), SUM(d.mag) FROM wanted w JOIN detections d ON d.${column} = w.${column}`,
    ];
    const plain = [await time(system, queries[0]), await time(system, queries[1])];
    const buildMs = await timed(() => system(`CREATE INDEX by_${column} ON detections (${column})`));
    for (const [i, kind] of (["lookup", "join"] as const).entries())
      results.push({ kind, column, buildMs, plain: plain[i], indexed: await time(system, queries[i]) });
  }
  return results;
}

async function time(system: System, queryOf: (run: number) => string): Promise<Timing> {
  const answers: number[][] = [];
  const times: number[] = [];
  for (let phase = 0; phase < 2; phase++) {
    times.length = 0;
    for (const endMs = performance.now() + TIMING_MS; performance.now() < endMs || times.length < LEAST_RUNS; )
      times.push(await timed(async () => answers.push((await system(queryOf(answers.length)))[0].map(Number))));
  }
  return { ms: median(times), answers: answers.slice(0, LEAST_RUNS) };
}
