/** Loads a billion detections as one batch, builds a view of them, and times batches on one field beside a small array's. */
import { Command } from "commander";
import { wholeNumber } from "../../cli/options.ts";
import { note } from "../../cli/terminal.ts";
import type { Session } from "../../client/session.ts";
import { toArrowStream } from "../../formats/arrow/to-arrow.ts";
import { upTo } from "../../shared/base/collections.ts";
import { randomInteger, seededRandom } from "../../shared/base/runtime/random.ts";
import { coordinatesOf } from "../../shared/data/columns/table.ts";
import { bytesOfFiles, onCluster, peakBytesOf } from "../harness/cluster.ts";
import { expectAtMost, MACHINE, printFindings, readable, target } from "../harness/report.ts";
import { median } from "../harness/statistics.ts";
import { timed, timedEach } from "../harness/timing.ts";
import { CREATE_ARRAY, CREATE_VIEW, detections, FIELDS, ROWS_PER_TIME, windowUpTo } from "./survey.ts";

const SMALL_ROWS = 10_000_000;
const [LEAST_ROWS_PER_SECOND, MOST_SLOWDOWN] = [1e6, 2];
/** The default `--memory`. */
const NODE_MB = 2 ** 31 / 1e6;
const TIMES_PER_BLOCK = 10;
/** A batch is 20,000 rows: 20 times at which half of a field's 2,000 sources are seen. */
const [BATCHES, BATCH_TIMES, FIELD_SOURCES] = [15, 20, 2000];
const SAMPLES = 50;

export default new Command()
  .option("--rows <count>", "rows; a billion take about 40 GB of disk", wholeNumber(SMALL_ROWS), 1_000_000_000)
  .action(async ({ rows }: { rows: number }) => {
    const [small, large] = [await measure(SMALL_ROWS), await measure(rows)];
    const columns = [
      "rows",
      "load, s",
      "million rows/s",
      "disk, GB",
      "build, s",
      "median batch, ms",
      "coordinator, MB",
      "a node, MB",
    ];
    const lines = [small, large].map((each) => Object.values(each));
    printFindings({ title: `PTF on two nodes; ${MACHINE}`, columns, rows: lines });
    target(large.millionsPerSecond * 1e6 >= LEAST_ROWS_PER_SECOND, "the load takes under a million rows a second");
    expectAtMost(large.nodeMb, NODE_MB, "a node's peak memory in MB");
    expectAtMost(large.batchMs / small.batchMs, MOST_SLOWDOWN, "a batch, as a multiple of one in the small array");
  });

function measure(leastRows: number) {
  const times = Math.ceil(leastRows / ROWS_PER_TIME);
  const rows = times * ROWS_PER_TIME;
  function* blocks(): Generator<Uint8Array> {
    for (let time = 1; time <= times; time += TIMES_PER_BLOCK)
      yield toArrowStream(FIELDS, detections(time, Math.min(TIMES_PER_BLOCK, times + 1 - time)));
  }
  return onCluster(async (session, cluster, folder) => {
    await session.sql(CREATE_ARRAY);
    note(`loading ${rows} rows`);
    const loadSeconds = (await timed(() => session.batch("PTF", blocks()))) / 1000;
    const gigabytes = bytesOfFiles(folder, /^runs-/) / 1e9;
    note(`that took ${readable(loadSeconds)} s; building the view`);
    const buildSeconds = (await timed(() => session.sql(CREATE_VIEW))) / 1000;
    note(`that took ${readable(buildSeconds)} s`);
    await checkSamples(session, times);
    const batches = upTo(BATCHES).map((batch) =>
      toArrowStream(FIELDS, detections(times + 1 + batch * BATCH_TIMES, BATCH_TIMES, FIELD_SOURCES / 2, FIELD_SOURCES)),
    );
    const batchMs = median(await timedEach(batches, (bytes) => session.batch("PTF", [bytes])));
    const [coordinatorMb, ...nodesMb] = (await peakBytesOf(cluster)).map((bytes) => bytes / 1e6);
    const millionsPerSecond = rows / loadSeconds / 1e6;
    return {
      rows,
      loadSeconds,
      millionsPerSecond,
      gigabytes,
      buildSeconds,
      batchMs,
      coordinatorMb,
      nodeMb: Math.max(...nodesMb),
    };
  });
}

async function checkSamples(session: Session, lastTime: number): Promise<void> {
  const random = seededRandom(1);
  for (let sample = 0; sample < SAMPLES; sample++) {
    const time = 1 + randomInteger(random, lastTime);
    const [, ras, decs] = coordinatesOf(windowUpTo(time), 3);
    const row = ras.length - 1 - randomInteger(random, ROWS_PER_TIME);
    const expected = ras.filter((ra, other) => Math.abs(ra - ras[row]) + Math.abs(decs[other] - decs[row]) <= 1).length;
    const place = `time = ${time} AND ra = ${ras[row]} AND dec = ${decs[row]}`;
    const { rows } = await session.sql(`SELECT n FROM seen WHERE ${place}`);
    target(String(rows) === String(expected), `the view has ${rows} and not ${expected} where ${place}`);
  }
}
