import { setTimeout as sleep } from "node:timers/promises";
import type { Session } from "../../client/session.ts";
import { sky } from "../../datasets/sky.ts";
import { toArrowStream } from "../../formats/arrow/to-arrow.ts";
import { sumOf, upTo } from "../../shared/base/collections.ts";
import { loadDataset, onCluster } from "../harness/cluster.ts";
import { SEED } from "../harness/data.ts";
import { type Findings, inPercent, target } from "../harness/report.ts";
import { mean } from "../harness/statistics.ts";
import { timed } from "../harness/timing.ts";
import { loadDetections, nameOf } from "./detections.ts";

const PAIRS = 8;
const SPELL_MS = 1500;
/** How the tuner fills idle time, and the client's pause between two requests. */
const CASES = [
  { fill: "knapsack", gapMs: 0 },
  { fill: "knapsack", gapMs: 60 },
  { fill: "interleave", gapMs: 60 },
];
const MOST_SLOWDOWN = 0.05;
/** Longer than the tuner takes to notice a setting. */
const REVIEW_MS = 300;
/** This many lookups by a column make the tuner want an index on it. */
const LOOKUPS = 100;

/**
 * How much building indexes in the background slows queries and batches on another array. The tuner is on and off by
 * turns.
 */
export function background({ millions, names = false }: { millions: number; names?: boolean }): Promise<Findings> {
  return onCluster((session) => measure(session, 1_000_000 * millions, names), { memory: "3GB" });
}

async function measure(session: Session, rows: number, hasNames: boolean): Promise<Findings> {
  const dataset = sky(SEED);
  await loadDataset(session, dataset, 1_000_000);
  await session.sql(dataset.createView);
  await loadDetections(session, rows, hasNames);
  await session.sql("SET indexes.budget_mb = 1000; SET indexes.fading = '1 hour'");
  for (const key of upTo(LOOKUPS).map((i) => i + rows / 20)) {
    const first = hasNames ? `name = '${nameOf(key)}'` : `mag = ${18 + (key % 100) / 1024}`;
    for (const condition of [first, `object = ${key}`, `id = ${10 * key}`])
      await session.sql(`SELECT COUNT(*) FROM detections WHERE ${condition}`);
  }

  // Each prepares one request off the clock, and returns the function that sends it.
  const works = {
    queries: () => () => session.sql("SELECT AVG(mag * mag) FROM SKY WHERE ra < 155"),
    batches() {
      const body = toArrowStream(dataset.fields, dataset.next(2000));
      return () => session.batch(dataset.array, [body]);
    },
  };
  const lines = [];
  for (const { fill, gapMs } of CASES) {
    await session.sql(`SET indexes.fill = '${fill}'`);
    for (const [name, prepare] of Object.entries(works)) {
      const { offMs, onMs, built } = await compare(session, prepare, gapMs);
      const what = `${name} ${gapMs > 0 ? `${gapMs} ms apart` : "back to back"}, ${fill}`;
      const slowdown = onMs / offMs - 1;
      target(slowdown < MOST_SLOWDOWN, `builds slow ${what} by ${inPercent(slowdown)}%`);
      target(built > 0, `nothing was built beside ${what}`);
      lines.push([what, offMs, onMs, inPercent(slowdown), (built * rows) / 1000 / SPELL_MS]);
    }
  }
  return {
    title: `Mean times while three indexes of ${rows} rows ${hasNames ? "with" : "without"} names wait to be built`,
    columns: ["", "no builds, ms", "builds, ms", "slower, %", "million rows indexed a second"],
    rows: lines,
  };
}

/**
 * The mean time of the work with the tuner off and on. `built` is how much was indexed in a mean spell, in whole
 * indexes.
 */
async function compare(
  session: Session,
  prepare: () => () => Promise<unknown>,
  gapMs: number,
): Promise<{ offMs: number; onMs: number; built: number }> {
  const coverage = async (): Promise<number> => sumOf((await session.status()).indexes, (index) => index.coverage);
  const spell = async (ms: number): Promise<number[]> => {
    const times: number[] = [];
    for (const endMs = performance.now() + ms; performance.now() < endMs; gapMs > 0 && (await sleep(gapMs)))
      times.push(await timed(prepare()));
    return times;
  };
  const [off, on, built]: number[][] = [[], [], []];
  for (const turn of upTo(2 * PAIRS)) {
    // The order is off, on, on, off, so that a drift in the machine's speed affects both alike.
    // The tuner is turned off before each spell, which drops what it has built.
    const isOn = (turn + 1) % 4 >= 2;
    for (const value of isOn ? [false, true] : [false]) {
      await session.sql(`SET indexes.auto = ${value}`);
      await spell(REVIEW_MS);
    }
    const before = await coverage();
    (isOn ? on : off).push(...(await spell(SPELL_MS)));
    if (isOn) built.push((await coverage()) - before);
  }
  return { offMs: mean(off), onMs: mean(on), built: mean(built) };
}
