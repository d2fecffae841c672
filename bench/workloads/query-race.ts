/** Similarity queries by the plain join, from a view with another shape, and as `auto` chooses. */

import { note } from "../../cli/terminal.ts";
import type { Session } from "../../client/session.ts";
import type { Dataset } from "../../datasets/dataset.ts";
import { geo } from "../../datasets/geo.ts";
import { sky } from "../../datasets/sky.ts";
import { loadDataset } from "../harness/cluster.ts";
import { SEED } from "../harness/data.ts";
import { target } from "../harness/report.ts";
import { median } from "../harness/statistics.ts";
import { timed } from "../harness/timing.ts";

const WAYS = ["never", "always", "auto"] as const;
/** A quick query is run more often, until each way has had about this long. */
const LEAST_MS = 3000;

export interface Suite {
  readonly dataset: (seed: number) => Dataset;
  /** The similarity query with that shape. It must have the columns `n` and `total`. */
  select(shape: string): string;
  /** For each view's shape, the queries' shapes. */
  readonly shapes: Readonly<Record<string, readonly string[]>>;
}

export const GEO_SUITE: Suite = {
  dataset: geo,
  select: (shape) => `SELECT COUNT(*) AS n, SUM(b.lat) AS total FROM GEO a SIMILARITY JOIN GEO b
    ON a.long = b.long AND a.lat = b.lat WITH SHAPE ${shape} GROUP BY a.long, a.lat`,
  shapes: {
    "L1(1)": ["LINF(1)"],
    "LINF(2)": ["LINF(2)", "LINF(1)"],
    "L2(10)": ["L2(10)", "L2(12)"],
    "L2(30)": ["L2(31)", "L2(29)", "L2(28)", "LINF(30)", "L2(10)"],
  },
};

export const SKY_SUITE: Suite = {
  dataset: sky,
  select: (shape) => `SELECT a.id, COUNT(*) AS n, SUM(b.mag) AS total FROM SKY a SIMILARITY JOIN SKY b
    ON a.ra = b.ra AND a.dec = b.dec WITH SHAPE ${shape} GROUP BY a.id`,
  shapes: {
    "SPHERE(1.5 arcsec)": ["SPHERE(1.5 arcsec)", "SPHERE(2 arcsec)"],
    "SPHERE(4 arcmin)": ["SPHERE(4.1 arcmin)", "SPHERE(1 arcmin)"],
    "SPHERE(6 arcmin)": ["SPHERE(6.15 arcmin)"],
  },
};

interface Timings {
  /** The median time of each way. */
  readonly ms: Record<(typeof WAYS)[number], number>;
  readonly autoUsesView: boolean;
}

/** `kept` is the view's shape, and `asked` is the query's. */
export type QueryRace = Timings & Readonly<Record<"array" | "kept" | "asked", string>>;

export async function raceQueries(session: Session, suite: Suite, rows: number, repeats: number): Promise<QueryRace[]> {
  const dataset = suite.dataset(SEED);
  const races: QueryRace[] = [];
  await loadDataset(session, dataset, rows);
  for (const [kept, shapes] of Object.entries(suite.shapes)) {
    await session.sql(`CREATE OR REPLACE ARRAY VIEW V AS ${suite.select(kept)}`);
    for (const asked of shapes) {
      note(`running ${asked} from ${kept}`);
      races.push({ array: dataset.array, kept, asked, ...(await race(session, suite.select(asked), repeats)) });
    }
  }
  await session.sql(`DROP ARRAY ${dataset.array} CASCADE`);
  return races;
}

/**
 * Times one query under each setting of `query.use_views`. They take turns, so that a slow minute affects all alike.
 */
async function race(session: Session, select: string, repeats: number): Promise<Timings> {
  // The result is summed up, so that the time is the query's and not that of sending a million rows.
  const query = `SELECT COUNT(*), SUM(n), SUM(total) FROM (${select})`;
  const times = WAYS.map((): number[] => []);
  const answers = new Set<string>();
  const startMs = performance.now();
  let autoUsesView = false;
  for (let repeat = 0; repeat < repeats || performance.now() - startMs < WAYS.length * LEAST_MS; repeat++) {
    for (const turn of WAYS.keys()) {
      const way = (turn + repeat) % WAYS.length;
      await session.sql(`SET query.use_views = '${WAYS[way]}'`);
      const run = async (): Promise<void> => {
        const { rows, stats } = await session.sql(query);
        answers.add(JSON.stringify(rows));
        if (WAYS[way] === "auto") autoUsesView = stats.views.length > 0;
      };
      times[way].push(await timed(run));
    }
  }
  target(answers.size === 1, `the ways give different answers to ${select}`);
  const [never, always, auto] = times.map(median);
  return { ms: { never, always, auto }, autoUsesView };
}
