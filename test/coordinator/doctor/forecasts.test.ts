import { expect, test } from "vitest";
import { Catalog } from "../../../coordinator/catalog/catalog.ts";
import { Facts } from "../../../coordinator/doctor/facts.ts";
import { findingsOf } from "../../../coordinator/doctor/findings.ts";
import { forecasterOf } from "../../../coordinator/doctor/forecast/holt.ts";
import { forecastsOf } from "../../../coordinator/doctor/forecast/outlooks.ts";
import { EventStore } from "../../../coordinator/doctor/store.ts";
import { gaussian } from "../../../datasets/dataset.ts";
import { seededRandom } from "../../../shared/base/runtime/random.ts";

const DAY_MS = 86_400_000;
const daily = (values) => values.map((value, day) => ({ ms: day * DAY_MS, value }));

test.each([
  ["grows by random steps", (last, _, noise) => last + 10 + 5 * noise],
  ["scatters around a line", (_, day, noise) => 500 + 2 * day + 20 * noise],
])("the interval holds about nine times in ten, for a series that %s", (_, next) => {
  const random = seededRandom(1);
  let inside = 0;
  for (let trial = 0; trial < 400; trial++) {
    const values = [500];
    for (let day = 1; day < 48; day++) values.push(next(values.at(-1), day, gaussian(random)));
    const { low, high } = forecasterOf(daily(values.slice(0, 41)))(7 * DAY_MS);
    inside += Number(values[47] >= low && values[47] <= high);
  }
  expect(inside / 400).toBeGreaterThan(0.82);
  expect(inside / 400).toBeLessThan(0.97);
});

test("one bulk load is no trend, and a few points give no forecast", () => {
  const values = Array.from({ length: 40 }, (_, day) => (day < 25 ? 100 : 5000));
  expect(forecasterOf(daily(values))(7 * DAY_MS).expected).toBe(5000);
  expect(forecasterOf(daily([1, 2, 3]))).toBeUndefined();
});

test("a disk that gains a gigabyte a day, and has nine left, is full in about 9 days", () => {
  const events = new EventStore();
  const random = seededRandom(2);
  const counters = { cpuMs: 0, busyMs: 0, syncs: 0, syncMs: 0, diskFaults: 0, evictedBytes: 0, missedBytes: 0 };
  let storedBytes = 0;
  for (let hour = 0; hour <= 240; hour++) {
    storedBytes += (1e9 / 24) * (0.5 + random());
    events.add({
      kind: "trend",
      id: `t${hour}`,
      dateMs: (hour * DAY_MS) / 24,
      nodes: [{ id: "n1", storedBytes }],
      arrays: [],
    });
  }
  const node = {
    id: "n1",
    counters,
    isMember: true,
    silentMs: 0,
    stalledMs: 0,
    storedBytes,
    freeBytes: 9e9,
    totalBytes: 2e10,
  };
  const coordinator = { id: "coordinator", counters };
  events.add({
    kind: "pulse",
    id: "p",
    dateMs: 10 * DAY_MS,
    coordinator,
    nodes: [node],
    replicas: 1,
    open: [],
    spenders: [],
  });
  const facts = new Facts(events, new Catalog(), 10 * DAY_MS);
  const [{ summary, low, high }] = forecastsOf(facts);
  expect(summary).toMatch(/^full in about 9 days \([89] days to (9|10) days\), going by the last 10 days$/);
  expect([low < storedBytes + 5e9, high > storedBytes + 5e9]).toEqual([true, true]);
  expect(findingsOf(facts)).toMatchObject([
    { severity: "warning", cause: "disk_filling", subject: "n1", evidence: summary },
  ]);
});
