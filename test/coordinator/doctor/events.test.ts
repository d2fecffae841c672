import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { Facts } from "../../../coordinator/doctor/facts.ts";
import { inquire } from "../../../coordinator/doctor/questions/inquiry.ts";
import { rowsOfSheet } from "../../../coordinator/doctor/sheets.ts";
import { EventStore } from "../../../coordinator/doctor/store.ts";
import { EventFiles } from "../../../shared/base/events/event-files.ts";
import { SHEET_NAMES } from "../../../shared/wire/protocol/doctor.ts";
import { TestCluster } from "../../support/cluster.ts";
import { MemoryDisk } from "../../support/memory-disk.ts";
import { csv, NEAR, POINTS } from "./support.ts";

const KINDS = ["pulse", "write", "query", "log", "trend", "action", "charges"];
const line = (n, kind = "log") => ({
  kind,
  id: `n1.a.${n}`,
  dateMs: n >> 2,
  process: "n1",
  level: "info",
  message: "x".repeat(400),
  action: "log",
  subject: "s",
  outcome: "",
});

function storeOf(events) {
  const store = new EventStore();
  for (const event of events) store.add(event);
  return store;
}

test("the doctor says the same in whatever order the events come, and however often", async () => {
  const cluster = await TestCluster.start();
  await cluster.sql(`${POINTS}; ${NEAR}`);
  for (let batch = 0; batch < 8; batch++) await cluster.batch("points", csv(200));
  await cluster.batch("points", "x,y\n1,500\n").catch(() => undefined);
  await cluster.restart(["n2"]);
  await cluster.sql("SELECT COUNT(*) FROM near");
  const { events, catalog, dateMs } = await cluster.coordinator.doctor.facts();
  const all = KINDS.flatMap((kind) => events.between(kind));
  const verdictOf = (some) => {
    const facts = new Facts(storeOf(structuredClone(some)), catalog, dateMs);
    return [SHEET_NAMES.map((name) => rowsOfSheet(name, facts)), inquire(facts)];
  };
  const expected = verdictOf(all);
  expect(expected[0][0].map(({ cause }) => cause)).toContain("bad_rows");
  const twice = [...all, ...all];
  fc.assert(
    fc.property(fc.shuffledSubarray(twice, { minLength: twice.length }), (shuffled) => {
      expect(verdictOf(shuffled)).toEqual(expected);
    }),
    { seed: 1, numRuns: 30 },
  );
});

test("a full store keeps the latest events, in whatever order they came", () => {
  const lines = Array.from({ length: 5000 }, (_, n) => line(n));
  for (const order of [lines, lines.toReversed(), [...lines.slice(2500), ...lines]])
    expect(storeOf(order).between("log")).toEqual(lines.slice(-4000));
});

test("the files are bounded, one kind pushes out no other, and a torn line spoils only itself", async () => {
  const disk = new MemoryDisk();
  let files = new EventFiles(disk.mount());
  files.add(line(0, "action"));
  for (let n = 1; n <= 9000; n++) {
    files.add(line(n));
    if (n % 500 === 0) await files.flush();
  }
  expect(disk.bytes).toBeLessThan(1.15 * 2 ** 20);
  const newest = [...disk.files.values()].at(-1);
  newest.bytes = newest.bytes.subarray(0, -30);
  files = new EventFiles(disk.mount());
  files.add(line(9001));
  await files.close();

  const store = new EventStore();
  await store.load(files);
  expect(store.between("action")).toHaveLength(1);
  expect(
    store
      .between("log")
      .slice(-2)
      .map(({ id }) => id),
  ).toEqual(["n1.a.8999", "n1.a.9001"]);
  expect(store.between("log").length).toBeGreaterThan(1400);
});

test("a disk that takes no events fails no batch", async () => {
  const cluster = await TestCluster.start();
  for (const disk of cluster.eventDisks.values())
    disk.onCall = () => {
      throw new Error("ENOSPC");
    };
  await cluster.sql(POINTS);
  expect((await cluster.batch("points", csv(10))).rows).toBe(10);
  await cluster.restart(["coordinator"]);
  expect([await cluster.rows("SELECT COUNT(*) FROM points"), cluster.errors]).toEqual([[[10]], []]);
});

test("a clock that is set back hides nothing that comes after", async () => {
  const cluster = await TestCluster.start({ nodes: 1 });
  const { clock } = cluster.coordinator.database.context;
  await cluster.sql(POINTS);
  await cluster.coordinator.doctor.facts();
  const earlier = vi.spyOn(clock, "dateMs").mockImplementation(() => Date.now() - 3_600_000);
  onTestFinished(() => earlier.mockRestore());
  await cluster.batch("points", csv(10), { client: "later" });
  const facts = await cluster.coordinator.doctor.facts();
  expect(facts.pulse.dateMs).toBeLessThanOrEqual(facts.dateMs);
  expect(rowsOfSheet("charges", facts).map(({ name }) => name)).toContain("later");
});
