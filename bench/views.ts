/** What a batch costs under other kinds of view, beside the plain view of the SKY workload. */

import { note } from "../cli/terminal.ts";
import type { Dataset } from "../datasets/dataset.ts";
import { sky } from "../datasets/sky.ts";
import { toArrowStream } from "../formats/arrow/to-arrow.ts";
import { sumOf } from "../shared/base/collections.ts";
import { numberColumn } from "../shared/data/columns/column.ts";
import { numbersOf } from "../shared/data/columns/table.ts";
import { loadDataset, onCluster } from "./harness/cluster.ts";
import { sizedCommand, someOf } from "./harness/command.ts";
import { SEED } from "./harness/data.ts";
import { expectAtMost, type Line, MACHINE, printFindings, target } from "./harness/report.ts";
import { mean, median } from "./harness/statistics.ts";
import { timed, timedEach } from "./harness/timing.ts";
import type { Size } from "./workloads/workload.ts";

const PLAIN = sky(SEED).createView;
const JOIN = "SIMILARITY JOIN SKY b ON a.ra = b.ra AND a.dec = b.dec";
const RADIUS = "SPHERE(1.5 arcsec)";
const OTHERS = `FROM SKY a LEFT ${JOIN} AND a.id <> b.id WITH SHAPE ${RADIUS}`;
const BY_ERRORS = PLAIN.replace(RADIUS, "SPHERE(3 * SQRT(a.err * a.err + b.err * b.err) arcsec)");

interface Kind {
  readonly sql: string;
  /** How many times the plain view's time a batch may take. */
  readonly most: number;
  /** If it reads the position errors: one row in so many has a hundred times its own. */
  readonly wideEvery?: number;
}

const VIEWS: Record<string, Kind> = {
  plain: { sql: PLAIN, most: 1 },
  nearest: {
    sql: `CREATE ARRAY VIEW nearest AS SELECT a.id, b.id AS other, DISTANCE(a, b) AS arcsec ${OTHERS} NEAREST 1`,
    most: 2,
  },
  "arg-min": {
    sql: `CREATE ARRAY VIEW nearest AS SELECT a.id, COUNT(b.id) AS others, ARG_MIN(b.id, DISTANCE(a, b)) AS other,
      MIN(DISTANCE(a, b)) AS arcsec ${OTHERS} GROUP BY a.id`,
    most: 2,
  },
  "filter-on-view": {
    sql: `${PLAIN}; CREATE ARRAY VIEW rare AS SELECT id, ra, dec FROM history WHERE cnt <= 3`,
    most: 2,
  },
  "groups-on-view": {
    sql: `${PLAIN}; CREATE ARRAY VIEW histogram AS SELECT cnt, COUNT(*) AS n, AVG(faintest) AS mag FROM history GROUP BY cnt`,
    most: 2,
  },
  clusters: {
    sql: `CREATE ARRAY VIEW objects AS SELECT a.id, CLUSTER_MIN(a.id) AS object FROM SKY a ${JOIN} WITH SHAPE ${RADIUS} GROUP BY a.id`,
    most: 3,
  },
  median: { sql: PLAIN.replace("MAX(b.mag) AS faintest", "MEDIAN(b.mag) AS usual"), most: 3 },
  "sizes-by-row": { sql: BY_ERRORS, most: 1.5, wideEvery: Infinity },
  "few-wide-rows": { sql: BY_ERRORS, most: 2, wideEvery: 10_000 },
};

export default sizedCommand()
  .addArgument(someOf("views", Object.keys(VIEWS)))
  .action(views);

async function views(names: string[], { rows, batches, batchRows }: Size): Promise<void> {
  const lines: Line[] = [];
  let plainMs: number | undefined;
  for (const name of new Set(["plain", ...names])) {
    note(`running ${name}`);
    await onCluster(async (session) => {
      const { sql, most, wideEvery } = VIEWS[name];
      const dataset = wideEvery ? withErrors(sky(SEED), wideEvery) : sky(SEED);
      await loadDataset(session, dataset, rows);
      const buildMs = await timed(() => session.sql(sql));
      const bodies = Array.from({ length: batches }, () => toArrowStream(dataset.fields, dataset.next(batchRows)));
      const batchMs = await timedEach(bodies, (bytes) => session.batch(dataset.array, [bytes]));
      const view = (await session.status()).views.at(-1)?.name;
      const differences = name === "plain" ? 0 : sumOf(await session.verify(view), (each) => each.differences);
      plainMs ??= mean(batchMs);
      target(differences === 0, `${name} differs from its query`);
      expectAtMost(mean(batchMs) / plainMs, most, `a batch into ${name}, over one into the plain view`);
      const pairs = sql.includes("cnt") ? (await session.sql("SELECT SUM(cnt) FROM history")).rows[0][0] : "";
      lines.push([name, String(pairs), buildMs, mean(batchMs), median(batchMs), mean(batchMs) / plainMs]);
    });
  }
  printFindings({
    title: `SKY: ${rows} rows, then ${batches} durable batches of ${batchRows}; ${MACHINE}`,
    columns: ["view", "pairs", "build, ms", "mean batch, ms", "median batch, ms", "against plain"],
    rows: lines,
  });
}

/** With a position error in arcseconds, which grows with the magnitude from 0.25 to 0.5. */
function withErrors(dataset: Dataset, wideEvery: number): Dataset {
  return {
    ...dataset,
    createArray: dataset.createArray.replace(">", ", err:double>"),
    fields: [...dataset.fields, { name: "err", type: "double" }],
    next(rows) {
      const table = dataset.next(rows);
      const ids = numbersOf(table, 2);
      const errors = numbersOf(table, 4).map((mag, row) => ((mag - 9) / 24) * (ids[row] % wideEvery === 0 ? 100 : 1));
      return { ...table, columns: [...table.columns, numberColumn(errors)] };
    },
  };
}
