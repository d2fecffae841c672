import { type Findings, inPercent, type Line, target } from "../harness/report.ts";
import { SKY } from "../workloads/generated.ts";
import { BATCHES_PER_BLOCK, onTwins, raceTwins } from "../workloads/twins.ts";

const SIZE = { rows: 2_000_000, batches: 12 * BATCHES_PER_BLOCK, batchRows: 20_000 };
const MOST_SLOWDOWN = 0.2;
/** The lookup on `tuned` must first bring the index up to date. Apart from that, both queries do next to nothing. */
const QUERIES = {
  tuned: "SELECT id FROM tuned WHERE mag = 18.0005",
  plain: "SELECT id FROM plain WHERE ra = 155 AND dec = 25",
};

/** What one index adds to a batch. */
export async function upkeep(): Promise<Findings> {
  const { batches, rowsAfter } = await SKY.input(SIZE);
  const half = batches.length / 2;
  const rows: Line[] = [];
  for (const hasView of [true, false]) {
    await onTwins(SKY, rowsAfter(0), hasView, async (session) => {
      await session.sql("CREATE INDEX ON tuned (mag)");
      const results = {
        "back to back": await raceTwins(session, SKY, batches.slice(0, half)),
        "each followed by a lookup": await raceTwins(session, SKY, batches.slice(half), QUERIES),
      };
      for (const [how, { plainMs, tunedMs, slowdown }] of Object.entries(results)) {
        const what = `${hasView ? "with" : "without"} a view, ${how}`;
        target(slowdown < MOST_SLOWDOWN, `an index slows batches ${what} by ${inPercent(slowdown)}%`);
        rows.push([what, plainMs, tunedMs, inPercent(slowdown)]);
      }
    });
  }
  return {
    title: `The mean of ${half} SKY batches of ${SIZE.batchRows} rows, into ${SIZE.rows} and growing`,
    columns: ["", "no index, ms", "an index, ms", "slower, %"],
    rows,
  };
}
