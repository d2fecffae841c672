/** Many writers of small batches to one array with a view, and many followers of that view. */

import { once } from "node:events";
import { Agent, get, request } from "node:http";
import { join, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { pathToFileURL } from "node:url";
import { Session } from "../../client/session.ts";
import { sky } from "../../datasets/sky.ts";
import { toArrowStream } from "../../formats/arrow/to-arrow.ts";
import { LocalCluster } from "../../launcher/local-cluster.ts";
import { sumOf, upTo } from "../../shared/base/collections.ts";
import { numbersOf } from "../../shared/data/columns/table.ts";
import { ARROW_TYPE } from "../../shared/data/source.ts";
import { inScratchFolder } from "../harness/cluster.ts";
import { SEED } from "../harness/data.ts";
import { expectAtMost, expectSpeedUp, type Findings, target } from "../harness/report.ts";

const ROWS = 200_000;
const [BATCH_ROWS, WRITERS, LEAST_SPEED_UP] = [10, 16, 15];
const [WARM_MS, TIMED_MS] = [4000, 5000];
const [FOLLOWED_ROWS, FOLLOWERS, MOST_FOLLOWERS_COST] = [1000, 10, 1.3];

/** An array with a view, and the means to write to it. */
interface Stage {
  readonly url: string;
  /** Has some writers send batches as fast as they are answered. Returns the batches a second. */
  rateOf(writers: number, rows: number): Promise<number>;
}

export async function writers({ beside }: { readonly beside?: string }): Promise<Findings> {
  const ratesOn = (launcher: typeof LocalCluster): Promise<number[]> =>
    onStage(launcher, async ({ rateOf }) => [await rateOf(1, BATCH_ROWS), await rateOf(WRITERS, BATCH_ROWS)]);
  const own = await ratesOn(LocalCluster);
  const rows = [["this version", ...own]];
  if (beside !== undefined) {
    const launcher = await import(pathToFileURL(join(resolve(beside), "dist/launcher/local-cluster.js")).href);
    const other = await ratesOn(launcher.LocalCluster);
    rows.push(["the other", ...other]);
    expectSpeedUp(own[0] / other[0], 1, "a lone writer");
    expectSpeedUp(own[1] / other[1], LEAST_SPEED_UP, `${WRITERS} writers`);
  }
  return { title: `Batches of ${BATCH_ROWS} rows a second`, columns: ["", "one writer", `${WRITERS} writers`], rows };
}

export async function followers(): Promise<Findings> {
  const counts = [0, 1, FOLLOWERS];
  const batchesMs: number[] = [];
  for (const count of counts) {
    await onStage(LocalCluster, async ({ url, rateOf }) => {
      const following = upTo(count).map(() =>
        get(`${url}/v1/views/history/changes?follow=true`, (answer) => answer.resume()),
      );
      batchesMs.push(1000 / (await rateOf(1, FOLLOWED_ROWS)));
      for (const each of following) each.on("error", () => undefined).destroy();
    });
  }
  expectAtMost(
    batchesMs[2] / batchesMs[1],
    MOST_FOLLOWERS_COST,
    `a batch with ${FOLLOWERS} followers, over one with one`,
  );
  const rows = counts.map((count, i) => [count, batchesMs[i]]);
  return { title: `A batch of ${FOLLOWED_ROWS} rows, sending included`, columns: ["followers", "ms"], rows };
}

/** It speaks plain HTTP, which every version understands. */
function onStage<T>(launcher: typeof LocalCluster, work: (stage: Stage) => Promise<T>): Promise<T> {
  return inScratchFolder(async (folder) => {
    const cluster = await launcher.start(folder, { nodes: 2, logLevel: "warn" });
    const [{ url }, session, dataset] = [cluster, new Session(cluster.url, cluster), sky(SEED)];
    const agent = new Agent({ keepAlive: true });
    async function post(type: string, body: string | Uint8Array): Promise<void> {
      const sending = request(`${url}/v1/arrays/${dataset.array}/batches`, {
        method: "POST",
        agent,
        headers: { "content-type": type },
      });
      const [answer] = await once(sending.end(body), "response");
      const reply = await text(answer);
      target(answer.statusCode === 200, reply);
    }
    function csvOf(rows: number): string {
      const table = dataset.next(rows);
      const lines = upTo(rows).map((row) => dataset.fields.map((_, column) => numbersOf(table, column)[row]));
      return [dataset.fields.map(({ name }) => name), ...lines].join("\n");
    }
    async function rateOf(writerCount: number, rows: number): Promise<number> {
      const startMs = performance.now() + WARM_MS;
      const counts = upTo(writerCount).map(async () => {
        let count = 0;
        for (; performance.now() < startMs + TIMED_MS; count += Number(performance.now() > startMs))
          await post("text/csv", csvOf(rows));
        return count;
      });
      return (1000 * sumOf(await Promise.all(counts), (count) => count)) / (performance.now() - startMs);
    }
    try {
      await session.sql(dataset.createArray);
      await post(ARROW_TYPE, toArrowStream(dataset.fields, dataset.next(ROWS)));
      await session.sql(dataset.createView);
      const result = await work({ url, rateOf });
      target(
        (await session.verify()).every(({ differences }) => differences === 0),
        "the view differs from its query",
      );
      return result;
    } finally {
      agent.destroy();
      await session.close();
    }
  });
}
