import { expect, onTestFinished, test, vi } from "vitest";
import { Rerun } from "../../../coordinator/query/watch/rerun.ts";
import { LIMITS } from "../../../shared/base/limits.ts";
import { TestCluster } from "../../support/cluster.ts";
import { Follower } from "../../support/follower.ts";

const sorted = (rows) => rows.map(String).sort();

async function watched(options) {
  const cluster = await TestCluster.start({ nodes: 2, ...options });
  const { version } = await cluster.sql("CREATE ARRAY A <s:string> [x]; CREATE ARRAY VIEW V AS SELECT x, s FROM A");
  const reruns = vi.spyOn(Rerun.prototype, "apply");
  onTestFinished(() => reruns.mockRestore());
  const insert = (x, s = "a") => cluster.sql("INSERT INTO A VALUES ($1, $2)", [x, s]);
  const follow = (since = version) => new Follower(cluster.coordinator, "V", since);
  const expectCurrent = async (follower) => {
    while (follower.version < cluster.coordinator.catalog.version) await follower.takeVersion();
    expect(sorted(follower.rows)).toEqual(sorted(await cluster.rows("SELECT x, s FROM V")));
  };
  const spooled = async () =>
    (await cluster.disks.get("coordinator").mount().list()).filter((name) => name.startsWith("spool"));
  return { cluster, reruns, insert, follow, expectCurrent, spooled };
}

test("followers get a batch's changes from the batch itself, and one that has caught up joins the others", async () => {
  const { cluster, reruns, insert, follow, expectCurrent } = await watched();
  const followers = [follow(), follow(), follow()];
  for (const x of [1, 2, 3]) await insert(x);
  for (const follower of followers) await expectCurrent(follower);
  expect(reruns).not.toHaveBeenCalled();
  followers.push(follow());
  await expectCurrent(followers[3]);
  await insert(4);
  for (const follower of followers) await expectCurrent(follower);
  expect(reruns).toHaveBeenCalledTimes(3);
  expect(cluster.coordinator.database.context.followings.size).toBe(1);
});

test("a bulk load is worked out once for all followers, between batches that tap the view", async () => {
  const { cluster, reruns, insert, follow, expectCurrent } = await watched();
  const followers = [follow(), follow()];
  await cluster.sql("SET batch.slice_rows = 4");
  await insert(1);
  await cluster.batch("A", ["x,s", ...[1, 2, 3, 4, 5, 6].map((x) => `${x},b`)].join("\n"), { mode: "upsert" });
  await cluster.sql("DELETE FROM A WHERE x = 2");
  for (const follower of followers) await expectCurrent(follower);
  expect(reruns).toHaveBeenCalledTimes(1);
});

test("changes that are too large for a tap fail no batch, and reach the followers all the same", async () => {
  const { cluster, reruns, follow, expectCurrent } = await watched({ cacheBytes: 2 ** 22 });
  const follower = follow();
  const rows = Array.from({ length: 2000 }, (_, x) => `${x},${String(x).padStart(600, "a")}`);
  await cluster.batch("A", ["x,s", ...rows].join("\n"));
  await expectCurrent(follower);
  expect(reruns).toHaveBeenCalledTimes(1);
});

test("batches that arrive together each give a follower their own changes", async () => {
  const { insert, follow } = await watched();
  const follower = follow();
  await Promise.all([1, 2, 3, 4].map((x) => insert(x)));
  const counts = [];
  while (counts.length < 4) counts.push((await follower.takeVersion()).rows.length);
  expect(counts).toEqual([1, 2, 3, 4]);
});

test.each([0, 2])("a follower that reads nothing for long outlasts a history of %i versions", async (versions) => {
  const { cluster, insert, follow, expectCurrent, spooled } = await watched();
  await cluster.sql(`SET history.versions = ${versions}`);
  const follower = follow();
  for (let x = 0; x < 50; x++) await insert(x, String(x).repeat(100_000));
  await vi.waitFor(async () => expect(await spooled()).toHaveLength(1));
  await expectCurrent(follower);
  await insert(50);
  await expectCurrent(follower);
  expect([await spooled(), cluster.coordinator.catalog.writable("A").history.length <= Math.max(1, versions)]).toEqual([
    [],
    true,
  ]);
});

test("a follower is cut off only once it is too far behind another", async () => {
  const { insert, follow, expectCurrent } = await watched();
  const { backlogBytes } = LIMITS;
  LIMITS.backlogBytes = 10_000;
  onTestFinished(() => void (LIMITS.backlogBytes = backlogBytes));
  const [slow, fast] = [follow(), follow()];
  for (let x = 0; x < 10; x++) await insert(x);
  await expectCurrent(fast);
  await expect(slow.takeVersion()).rejects.toMatchObject({ code: "unavailable" });
});

test("a new follower does not wait behind one that has stalled", async () => {
  const { cluster, insert, follow } = await watched();
  const { backlogBytes } = LIMITS;
  LIMITS.backlogBytes = 10_000;
  onTestFinished(() => void (LIMITS.backlogBytes = backlogBytes));
  follow();
  for (let x = 0; x < 10; x++) await insert(x);
  await cluster.settle();
  const late = follow(cluster.coordinator.catalog.version);
  await insert(10);
  expect((await late.takeVersion()).rows).toEqual([[10, "a"]]);
});
