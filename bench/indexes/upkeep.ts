import { setTimeout as sleep } from "node:timers/promises";
import { sky } from "../../datasets/sky.ts";
import { indexes } from "../../shared/collections.ts";
import { toArrowStream } from "../../shared/columns/to-arrow.ts";
import type { Findings } from "../findings.ts";
import { loadDataset, mean, onCluster, rounded, SEED, target, timedEach } from "../harness.ts";

const ROWS = 2_000_000;
const BATCH_ROWS = 20_000;
const BLOCKS = 12;
const BATCHES_PER_BLOCK = 9;
const MOST_SLOWDOWN = 0.2;
/** For merges and chores to end, so that one array's do not count towards the other's batches. */
const REST_MS = 300;

/** What one index adds to a batch. Two arrays get the same batches, in blocks by turns, and one of them has the index. */
export async function upkeep(): Promise<Findings> {
  const lines = [];
  for (const hasView of [true, false]) {
    const times = await onCluster(
      async (session) => {
        const twins = ["plain", "indexed"].map((array) => {
          const dataset = sky(SEED);
          const renamed = (sql: string): string => sql.replaceAll("SKY", array).replace("history", `${array}_history`);
          return {
            ...dataset,
            array,
            createArray: renamed(dataset.createArray),
            createView: renamed(dataset.createView),
            ms: indexes(2).map((): number[] => []),
          };
        });
        for (const twin of twins) {
          await loadDataset(session, twin, ROWS);
          if (hasView) await session.sql(twin.createView);
        }
        await session.sql("SET indexes.auto = false; CREATE INDEX ON indexed (mag)");
        for (const block of indexes(2 * BLOCKS)) {
          const isRead = block % 2 === 1;
          for (const twin of block % 4 < 2 ? twins : twins.toReversed()) {
            const bodies = indexes(BATCHES_PER_BLOCK).map(() => toArrowStream(twin.fields, twin.next(BATCH_ROWS)));
            // The twin's query asks one node for nothing much, as the lookup does once it has brought the index up to date.
            const query = `SELECT id FROM ${twin.array} WHERE ${twin.array === "indexed" ? "mag = 12" : "ra = 155 AND dec = 25"}`;
            const own = await timedEach(bodies, async (body) => {
              await session.batch(twin.array, [body]);
              if (isRead) await session.sql(query);
            });
            twin.ms[+isRead].push(...own);
            await sleep(REST_MS);
          }
        }
        return twins.map(({ ms }) => ms.map(mean));
      },
      2,
      { memory: "3GB" },
    );
    for (const [i, how] of ["back to back", "each followed by a lookup"].entries()) {
      const [what, slowdown] = [`${hasView ? "with" : "without"} a view, ${how}`, times[1][i] / times[0][i] - 1];
      target(slowdown < MOST_SLOWDOWN, `an index slows batches ${what} by ${rounded(100 * slowdown, 0)}%`);
      lines.push([what, rounded(times[0][i], 1), rounded(times[1][i], 1), rounded(100 * slowdown, 1)]);
    }
  }
  return {
    title: `The mean of ${BLOCKS * BATCHES_PER_BLOCK} SKY batches of ${BATCH_ROWS} rows, into ${ROWS} and growing`,
    columns: ["", "no index, ms", "an index, ms", "slower, %"],
    rows: lines,
  };
}
