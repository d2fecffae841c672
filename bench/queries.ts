/** `npm run bench:queries`: similarity queries by the plain join, from a view with another shape, and as `auto` chooses. */
import { Command } from "commander";
import { wholeNumber } from "../cli/options.ts";
import { formatTable, note, print } from "../cli/terminal.ts";
import type { Session } from "../client/session.ts";
import type { Dataset } from "../datasets/dataset.ts";
import { geo } from "../datasets/geo.ts";
import { sky } from "../datasets/sky.ts";
import { loadDataset, MACHINE, median, onCluster, rounded, SEED, target, timed } from "./harness.ts";

const MOST_AUTO_RATIO = 1.2;
const LEAST_OWN_SHAPE_RATIO = 10;
const WAYS = ["never", "always", "auto"] as const;

interface Suite {
  readonly dataset: Dataset;
  /** Its aggregates are `n` and `total`. */
  select(shape: string): string;
  /** For each view's shape, the queries' shapes. */
  readonly shapes: Readonly<Record<string, readonly string[]>>;
}

const SUITES: readonly Suite[] = [
  {
    dataset: geo(SEED),
    select: (shape) => `SELECT COUNT(*) AS n, SUM(b.lat) AS total FROM GEO a SIMILARITY JOIN GEO b
      ON a.long = b.long AND a.lat = b.lat WITH SHAPE ${shape} GROUP BY a.long, a.lat`,
    shapes: {
      "L1(1)": ["LINF(1)"],
      "LINF(2)": ["LINF(2)", "LINF(1)"],
      "L2(10)": ["L2(10)", "L2(12)"],
      "L2(30)": ["L2(31)", "L2(28)", "LINF(30)", "L2(10)"],
    },
  },
  {
    dataset: sky(SEED),
    select: (shape) => `SELECT a.id, COUNT(*) AS n, SUM(b.mag) AS total FROM SKY a SIMILARITY JOIN SKY b
      ON a.ra = b.ra AND a.dec = b.dec WITH SHAPE ${shape} GROUP BY a.id`,
    shapes: {
      "SPHERE(1.5 arcsec)": ["SPHERE(1.5 arcsec)", "SPHERE(2 arcsec)"],
      "SPHERE(4 arcmin)": ["SPHERE(4.1 arcmin)", "SPHERE(1 arcmin)"],
    },
  },
];

const command = new Command("npm run bench:queries --")
  .option("--rows <count>", "rows in each array", wholeNumber(1), 1_000_000)
  .option("--repeats <count>", "runs of each query in each way", wholeNumber(1), 3)
  .parse();
const { rows, repeats } = command.opts<{ rows: number; repeats: number }>();

/** The median time of each way, and whether `auto` used the view. The ways take turns, so that a slow minute hits them all. */
async function race(session: Session, select: string): Promise<{ ms: number[]; usesView: boolean; agree: boolean }> {
  // Summed up, so that the time is the query's and not that of sending a million rows.
  const query = `SELECT COUNT(*), SUM(n), SUM(total) FROM (${select})`;
  const times = WAYS.map((): number[] => []);
  const answers = new Set<string>();
  let usesView = false;
  for (let repeat = 0; repeat < repeats; repeat++) {
    for (const [i, way] of WAYS.entries()) {
      await session.sql(`SET query.use_views = '${way}'`);
      const run = async (): Promise<void> => {
        const result = await session.sql(query);
        answers.add(JSON.stringify(result.rows));
        usesView = result.stats.views.length > 0;
      };
      times[i].push(await timed(run));
    }
  }
  return { ms: times.map(median), usesView, agree: answers.size === 1 };
}

const lines: (string | number)[][] = [];
const targets: [isMet: boolean, otherwise: string][] = [];
for (const { dataset, select, shapes } of SUITES) {
  await onCluster(async (session) => {
    await loadDataset(session, dataset, rows);
    for (const [kept, asked] of Object.entries(shapes)) {
      await session.sql(`CREATE OR REPLACE ARRAY VIEW V AS ${select(kept)}`);
      for (const shape of asked) {
        const name = `${shape} from ${kept}`;
        note(`running ${name}`);
        const { ms, usesView, agree } = await race(session, select(shape));
        const [plain, fromView, auto] = ms;
        const ratio = auto / Math.min(plain, fromView);
        lines.push([dataset.array, kept, shape, ...ms.map(Math.round), usesView ? "view" : "join", rounded(ratio, 2)]);
        targets.push([agree, `${name}: the answers differ`], [ratio <= MOST_AUTO_RATIO, `${name}: auto is too slow`]);
        if (shape === kept) targets.push([plain >= LEAST_OWN_SHAPE_RATIO * auto, `${name}: the view gains too little`]);
      }
    }
  });
}

print(`${rows} rows; the median of ${repeats} runs; ${MACHINE}\n`);
print(
  formatTable(["array", "view", "query", "join, ms", "from view, ms", "auto, ms", "chose", "auto / faster"], lines),
);
for (const [isMet, otherwise] of targets) target(isMet, otherwise);
