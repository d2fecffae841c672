/** What a batch costs under other kinds of view, beside the plain view of the SKY workload. */

import { note } from "../cli/terminal.ts";
import { sky } from "../datasets/sky.ts";
import { toArrowStream } from "../formats/arrow/to-arrow.ts";
import { sumOf } from "../shared/base/collections.ts";
import { loadDataset, onCluster } from "./harness/cluster.ts";
import { sizedCommand, someOf } from "./harness/command.ts";
import { SEED } from "./harness/data.ts";
import { expectAtMost, type Line, MACHINE, printFindings, target } from "./harness/report.ts";
import { mean, median } from "./harness/statistics.ts";
import { timed, timedEach } from "./harness/timing.ts";
import type { Size } from "./workloads/workload.ts";

const MOST_RATIO = 2;
const PLAIN = sky(SEED).createView;
const OTHERS = `FROM SKY a LEFT SIMILARITY JOIN SKY b ON a.ra = b.ra AND a.dec = b.dec AND a.id <> b.id
  WITH SHAPE SPHERE(1.5 arcsec)`;

const VIEWS: Record<string, string> = {
  plain: PLAIN,
  nearest: `CREATE ARRAY VIEW nearest AS SELECT a.id, b.id AS other, DISTANCE(a, b) AS arcsec ${OTHERS} NEAREST 1`,
  "arg-min": `CREATE ARRAY VIEW nearest AS SELECT a.id, COUNT(b.id) AS others, ARG_MIN(b.id, DISTANCE(a, b)) AS other,
    MIN(DISTANCE(a, b)) AS arcsec ${OTHERS} GROUP BY a.id`,
  "filter-on-view": `${PLAIN}; CREATE ARRAY VIEW rare AS SELECT id, ra, dec FROM history WHERE cnt <= 3`,
  "groups-on-view": `${PLAIN}; CREATE ARRAY VIEW histogram AS SELECT cnt, COUNT(*) AS n, AVG(faintest) AS mag FROM history GROUP BY cnt`,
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
      const dataset = sky(SEED);
      await loadDataset(session, dataset, rows);
      const buildMs = await timed(() => session.sql(VIEWS[name]));
      const bodies = Array.from({ length: batches }, () => toArrowStream(dataset.fields, dataset.next(batchRows)));
      const batchMs = await timedEach(bodies, (bytes) => session.batch(dataset.array, [bytes]));
      const view = (await session.status()).views.at(-1)?.name;
      const differences = name === "plain" ? 0 : sumOf(await session.verify(view), (each) => each.differences);
      plainMs ??= mean(batchMs);
      target(differences === 0, `${name} differs from its query`);
      expectAtMost(mean(batchMs) / plainMs, MOST_RATIO, `a batch into ${name}, over one into the plain view`);
      lines.push([name, buildMs, mean(batchMs), median(batchMs), mean(batchMs) / plainMs]);
    });
  }
  printFindings({
    title: `SKY: ${rows} rows, then ${batches} durable batches of ${batchRows}; ${MACHINE}`,
    columns: ["view", "build, ms", "mean batch, ms", "median batch, ms", "against plain"],
    rows: lines,
  });
}
