/**
 * One workload under several strategies. Each has its own copy of the array, and they take turns, so that a slow minute
 * hits them all.
 */

import { note } from "../../cli/terminal.ts";
import type { Session } from "../../client/session.ts";
import { SETTINGS } from "../../coordinator/catalog/settings.ts";
import { sumOf } from "../../shared/base/collections.ts";
import { must } from "../../shared/base/errors.ts";
import type { BatchReport } from "../../shared/wire/protocol/api.ts";
import { target } from "../harness/report.ts";
import { mean } from "../harness/statistics.ts";
import { WARM_UP, type Workload } from "./workloads.ts";

/** The share of an array's rows that its fullest node holds. */
const FULLEST_SHARE =
  "SELECT MAX(held) / SUM(held) FROM (SELECT SUM(rows) AS held FROM sys.chunks WHERE name = $1 GROUP BY home)";

const settingsOf = (strategy: string, placement = "hash"): string =>
  `SET maintenance.strategy = '${strategy}'; SET maintenance.placement = '${placement}'`;

/** For each strategy, the settings under which it loads the array, and those under which it takes the batches. */
const STRATEGIES = {
  "static hash": [settingsOf("static"), settingsOf("static")],
  "static range": [settingsOf("static", "range"), settingsOf("static", "range")],
  differential: [settingsOf("differential"), settingsOf("differential")],
  views: [settingsOf("views"), settingsOf("views")],
  reassign: [settingsOf("reassign"), settingsOf("reassign")],
  "reassign from hash": [settingsOf("static"), settingsOf("reassign")],
};

export type Strategy = keyof typeof STRATEGIES;

/** The default, and the two that it must not lose to. */
export const RIVALS: readonly Strategy[] = ["static hash", "static range", "reassign"];

export interface Sample extends BatchReport {
  /** How long the client waited for the batch, and for the merging of runs that followed it. */
  readonly wallMs: number;
  /** What all nodes sent, to each other and to the coordinator. */
  readonly bytesSent: number;
  /** The size of the array's chunks that got a new home, if the race counted that. */
  readonly movedBytes: number;
}

export interface Run {
  readonly samples: readonly Sample[];
  /** The rows on the fullest node at the end, divided by the mean of all nodes. */
  readonly largestShare: number;
}

export type Race = ReadonlyMap<Strategy, Run>;

/** The samples after the first few batches, once the planner's window of recent batches is full. */
export function settled({ samples }: Run): readonly Sample[] {
  return samples.slice(SETTINGS.parse({})["maintenance.window"]);
}

export type Measure = "measuredLoadMs" | "wallMs" | "totalMs" | "planMs" | "bytesSent" | "movedBytes" | "chunksMoved";

export function meanOf(run: Run, measure: Measure): number {
  return mean(settled(run).map((sample) => sample[measure]));
}

export async function race(
  session: Session,
  workload: Workload,
  strategies: readonly Strategy[],
  count: number,
  countsMoves = false,
): Promise<Race> {
  const { base, batches } = workload.data(count);
  const entrants = strategies.map((strategy, i) => ({ strategy, array: `A${i}`, samples: [] as Sample[] }));
  for (const { strategy, array } of entrants) {
    await session.sql(`${STRATEGIES[strategy][0]}; CREATE ARRAY ${array} ${workload.array}`);
    await session.batch(array, [base]);
    await session.sql(`CREATE ARRAY VIEW V${array} AS ${workload.select(array)}`);
  }
  for (const [batch, bytes] of batches.entries()) {
    for (const turn of entrants.keys()) {
      const { strategy, array, samples } = entrants[(turn + batch) % entrants.length];
      const before = countsMoves ? await homesOf(session, array) : undefined;
      const own = await sample(session, STRATEGIES[strategy][1], array, bytes);
      samples.push({ ...own, movedBytes: before ? bytesMoved(before, await homesOf(session, array)) : Number.NaN });
    }
  }

  const runs = new Map<Strategy, Run>();
  const answers = new Set<string>();
  for (const { strategy, array, samples } of entrants) {
    answers.add((await session.sql(`SELECT COUNT(*), SUM(cnt), SUM(cnt * cnt) FROM V${array}`)).rows.join());
    const [[share]] = (await session.sql(FULLEST_SHARE, [array])).rows;
    runs.set(strategy, { samples, largestShare: samples[0].nodes.length * Number(share) });
    await session.sql(`DROP ARRAY ${array} CASCADE`);
  }
  target(answers.size === 1, `${workload.name}: the strategies' views differ`);
  return runs;
}

async function sample(
  session: Session,
  settings: string,
  array: string,
  bytes: Uint8Array,
): Promise<Omit<Sample, "movedBytes">> {
  await session.sql(settings);
  const startMs = performance.now();
  const { report } = await session.batch(array, [bytes]);
  // This changes nothing, but as a write it waits for the merge that follows the batch, which is to be timed too.
  await session.sql("SET query.use_views = 'auto'");
  return { ...report, wallMs: performance.now() - startMs, bytesSent: sumOf(report.nodes, (node) => node.bytesSent) };
}

type Homes = ReadonlyMap<unknown, { readonly home: unknown; readonly bytes: number }>;

async function homesOf(session: Session, array: string): Promise<Homes> {
  const { rows } = await session.sql("SELECT chunk, home, bytes FROM sys.chunks WHERE name = $1", [array]);
  return new Map(rows.map(([chunk, home, bytes]) => [chunk, { home, bytes: Number(bytes) }]));
}

function bytesMoved(before: Homes, after: Homes): number {
  return sumOf(before, ([chunk, { home, bytes }]) => (after.has(chunk) && after.get(chunk)?.home !== home ? bytes : 0));
}

export function runOf(own: Race, strategy: Strategy): Run {
  return must(own.get(strategy), strategy);
}

/** Readies a new cluster for races. */
export async function warmUp(session: Session): Promise<void> {
  await session.sql("SET chunk.max_rows = 16384");
  note("warming up");
  for (const workload of WARM_UP) await race(session, workload, ["static hash", "reassign"], 30);
}
