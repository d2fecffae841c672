/** Rows that come back to the same few places, where only further axes or conditions tell them apart. */

import type { Session } from "../../client/session.ts";
import { toArrowStream } from "../../formats/arrow/to-arrow.ts";
import { upTo } from "../../shared/base/collections.ts";
import { counting, numberColumn } from "../../shared/data/columns/column.ts";
import type { Field } from "../../shared/data/types.ts";
import { onCluster } from "../harness/cluster.ts";
import { expectAtMost, type Findings, type Line } from "../harness/report.ts";
import { median } from "../harness/statistics.ts";
import { expectRows } from "../harness/steps.ts";
import { timed, timedEach } from "../harness/timing.ts";

const SENSORS = 12;
const MINUTE = 60_000_000;
const START = 1000 * Date.UTC(2024, 0);
/** In minutes. */
const [WEEK, YEAR] = [7 * 1440, 365 * 1440];
const BATCHES = 200;
const [MOST_BUILD_GROWTH, MOST_BATCH_GROWTH] = [10, 1.25];

const FIELDS: Field[] = [
  { name: "t", type: "timestamp" },
  ...["x", "y", "minute", "visit"].map((name): Field => ({ name, type: "double" })),
];
const NEAR = "a.x = b.x AND a.y = b.y WITH SHAPE L2(50) OVER (x, y)";

/** In each, a row matches itself and the 10 readings of its sensor before it, or the others of its visit of 8. */
const JOINS: Record<string, { join: string; pairsIn(minutes: number): number }> = {
  "a third axis": {
    join: `a.t = b.t AND ${NEAR} AND BOX(-10 minutes:0) OVER (t)`,
    pairsIn: (minutes) => 11 * minutes - 55,
  },
  "bounds on an attribute": {
    join: `b.minute <= a.minute AND b.minute >= a.minute - 10 AND ${NEAR}`,
    pairsIn: (minutes) => 11 * minutes - 55,
  },
  "an equality": { join: `a.visit = b.visit AND ${NEAR}`, pairsIn: (minutes) => 8 * minutes },
};

/** A dozen fixed sensors that report each minute. */
export async function revisits(): Promise<Findings> {
  const rows: Line[] = [];
  for (const [name, kind] of Object.entries(JOINS)) {
    const histories = name === "a third axis" ? [WEEK, 8 * WEEK, YEAR] : [WEEK, 8 * WEEK];
    const figures = [];
    for (const minutes of histories) figures.push(await onCluster((session) => measure(session, kind, minutes)));
    rows.push(...figures.map(({ buildMs, batchMs }, i) => [name, SENSORS * histories[i], buildMs, batchMs]));
    const [week, eightWeeks, longest = eightWeeks] = figures;
    expectAtMost(eightWeeks.buildMs / week.buildMs, MOST_BUILD_GROWTH, `with ${name}, a build of 8 times the rows`);
    expectAtMost(longest.batchMs / week.batchMs, MOST_BATCH_GROWTH, `with ${name}, a batch after the longest history`);
  }
  return {
    title: `${SENSORS} fixed sensors, and batches of one minute`,
    columns: ["told apart by", "rows", "build, ms", "median batch, ms"],
    rows,
  };
}

async function measure(
  session: Session,
  { join, pairsIn }: (typeof JOINS)[string],
  minutes: number,
): Promise<{ buildMs: number; batchMs: number }> {
  await session.sql("CREATE ARRAY pings <minute:double, visit:double> [t:timestamp; x:double; y:double]");
  await session.batch("pings", [readings(0, minutes)]);
  const buildMs = await timed(() =>
    session.sql(`CREATE ARRAY VIEW company AS
      SELECT COUNT(*) AS n FROM pings a SIMILARITY JOIN pings b ON ${join} GROUP BY a.t, a.x, a.y`),
  );
  const bodies = upTo(BATCHES).map((batch) => readings(minutes + batch, 1));
  const batchMs = median(await timedEach(bodies, (body) => session.batch("pings", [body])));
  await expectRows(session, "SELECT SUM(n) FROM company", [[SENSORS * pairsIn(minutes + BATCHES)]]);
  return { buildMs, batchMs };
}

function readings(firstMinute: number, minutes: number): Uint8Array {
  const rows = counting(SENSORS * firstMinute, SENSORS * minutes);
  const minute = rows.map((row) => Math.floor(row / SENSORS));
  const columns = [
    minute.map((each) => START + each * MINUTE),
    rows.map((row) => 100 * (row % 4)),
    rows.map((row) => 100 * Math.floor((row % SENSORS) / 4)),
    minute,
    minute.map((each) => Math.floor(each / 8)),
  ];
  return toArrowStream(FIELDS, { columns: columns.map((values) => numberColumn(values)), length: rows.length });
}
