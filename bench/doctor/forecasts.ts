/**
 * Back-tests the forecasts on the published revisions of 2024's earthquakes. They are replayed into a cluster, and what
 * its disks hold after each, and how long each took, is dated by when the revision was published.
 */

import { join } from "node:path";
import { forecasterOf, type Point } from "../../coordinator/doctor/forecast/holt.ts";
import { upTo } from "../../shared/base/collections.ts";
import { must } from "../../shared/base/errors.ts";
import type { BatchResult } from "../../shared/wire/protocol/api.ts";
import { bytesOfFiles, onCluster } from "../harness/cluster.ts";
import { type Findings, inPercent, target } from "../harness/report.ts";
import { mean } from "../harness/statistics.ts";
import { createQuakes, QUAKE_COLUMNS, rowOf } from "../workloads/quake-model.ts";
import { readRevisionDates, readRevisions } from "../workloads/socal.ts";

const DAY_MS = 86_400_000;
const HORIZONS_DAYS = [7, 30];
/** The first forecast is made once this many revisions have been seen. */
const FIRST_ORIGIN = 60;
/** The files that a node counts when it reports its use of the disk. */
const STORED = /(runs|views)-\d+$/;
/**
 * The errors of our forecast, of repeating the last value, and of a line through the first and the last value.
 * `inside` is 1 if the true value lay in our interval.
 */
const FIGURES = ["ours", "last", "line", "inside"] as const;

export async function forecasts({ data }: { data: string }): Promise<Findings> {
  const series = await replay(join(data, "geo"));
  const rows = Object.entries(series).flatMap(([name, points]) =>
    HORIZONS_DAYS.map((days) => {
      const trials = backTest(points, days * DAY_MS);
      const [ours, last, line, inside] = FIGURES.map((figure) => mean(trials.map((trial) => trial[figure])));
      if (name === "disk, kB") target(ours < last, `the forecast of ${days} days is no better than the last value`);
      return [name, days, trials.length, ours, last, line, inPercent(inside)];
    }),
  );
  const columns = ["of", "days ahead", "forecasts", "ours", "the last value", "a straight line", "in the interval, %"];
  return { title: "Mean absolute errors, from each revision on", columns, rows };
}

/** Forecasts from each point, knowing only the points up to it, and compares that with what came `aheadMs` later. */
function backTest(points: readonly Point[], aheadMs: number): Record<(typeof FIGURES)[number], number>[] {
  return upTo(points.length).flatMap((origin) => {
    const [first, now] = [points[0], points[origin]];
    const then = points.find(({ ms }) => ms >= now.ms + aheadMs);
    // The last revisions are months apart.
    if (origin < FIRST_ORIGIN || !then || then.ms > now.ms + aheadMs + 2 * DAY_MS) return [];
    const { expected, low, high } = must(forecasterOf(points.slice(0, origin + 1)), "a forecast")(then.ms - now.ms);
    const onLine = now.value + ((now.value - first.value) * (then.ms - now.ms)) / (now.ms - first.ms);
    const [ours, last, line] = [expected, now.value, onLine].map((value) => Math.abs(value - then.value));
    return { ours, last, line, inside: Number(then.value >= low && then.value <= high) };
  });
}

function replay(data: string): Promise<Record<string, Point[]>> {
  const [revisions, dates] = [readRevisions({ data, revisions: Infinity }), readRevisionDates(data)];
  return onCluster(async (session, _, folder) => {
    const [disk, rows, batch]: Point[][] = [[], [], []];
    await session.sql(Object.values(createQuakes("quakes")).join("; "));
    for (const [i, revision] of revisions.entries()) {
      const text = [`op,${QUAKE_COLUMNS}`, ...revision.map(({ op, quake }) => [op, ...rowOf(quake)])].join("\n");
      const call = { path: "/v1/arrays/quakes/batches?mode=changes", body: { type: "text/csv", parts: [text] } };
      batch.push({ ms: dates[i], value: (await session.http.json<BatchResult>(call)).report.totalMs });
      rows.push({ ms: dates[i], value: (await session.status()).arrays[0].rows });
      disk.push({ ms: dates[i], value: bytesOfFiles(folder, STORED) / 1000 });
    }

    return { "disk, kB": disk, rows, "a batch, ms": batch };
  });
}
