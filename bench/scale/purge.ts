import { sky } from "../../datasets/sky.ts";
import { toArrowStream } from "../../formats/arrow/to-arrow.ts";
import { sumOf, upTo } from "../../shared/base/collections.ts";
import { numbersOf } from "../../shared/data/columns/table.ts";
import { loadDataset, onCluster } from "../harness/cluster.ts";
import { SEED } from "../harness/data.ts";
import { expectAtMost, type Findings, type Line, target } from "../harness/report.ts";
import { median } from "../harness/statistics.ts";
import { timed } from "../harness/timing.ts";
import type { Options } from "./options.ts";

const NEAR = "FROM SKY a SIMILARITY JOIN SKY b ON a.ra = b.ra AND a.dec = b.dec WITH SHAPE SPHERE(1.5 arcsec)";

/** A purge takes the `first_seen` of every row that it touches. */
const VIEWS: Record<string, string> = {
  COUNT: `CREATE ARRAY VIEW history AS SELECT a.id, COUNT(*) AS cnt ${NEAR} GROUP BY a.id`,
  "COUNT, MIN(time) and MAX": sky(SEED).createView,
};

/** A moving window over SKY: each round inserts the newest hundredth, and deletes the oldest by its time. */
export async function purge({ rows, batches }: Options): Promise<Findings> {
  const share = Math.ceil(rows / 100);
  const lines: Line[] = [];
  for (const [name, createView] of Object.entries(VIEWS)) {
    await onCluster(async (session) => {
      const dataset = sky(SEED);
      await loadDataset(session, dataset, rows);
      await session.sql(createView);
      const times = numbersOf(sky(SEED).next(batches * share + 1), 3);
      const bodies = upTo(batches).map(() => toArrowStream(dataset.fields, dataset.next(share)));
      const [insertsMs, deletesMs]: number[][] = [[], []];
      for (const [round, body] of bodies.entries()) {
        insertsMs.push(await timed(() => session.batch(dataset.array, [body])));
        deletesMs.push(await timed(() => session.sql("DELETE FROM SKY WHERE time < $1", [times[(round + 1) * share]])));
      }
      const [[left]] = (await session.sql("SELECT COUNT(*) FROM SKY")).rows;
      target(left === rows, `${left} rows are left, not ${rows}`);
      target(sumOf(await session.verify(), ({ differences }) => differences) === 0, "the view differs from its query");
      const [insertMs, deleteMs] = [insertsMs, deletesMs].map(median);
      expectAtMost(deleteMs / insertMs, 1, `a purge under a view of ${name}, over an insert`);
      lines.push([name, insertMs, deleteMs, deleteMs / insertMs]);
    });
  }
  return {
    title: `A moving window of ${rows} rows, in medians of ${batches} rounds`,
    columns: ["view", "insert a hundredth, ms", "delete one, ms", "ratio"],
    rows: lines,
  };
}
