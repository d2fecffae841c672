import { expect, test } from "vitest";
import { BatchIds } from "../../../coordinator/catalog/batch-ids.ts";
import { Catalog, commitReader, linesOf } from "../../../coordinator/catalog/index.ts";
import { upTo } from "../../../shared/base/collections.ts";

const batchOf = (version, rejects = []) => ({
  hash: `h${version}`,
  result: { version, rows: 1, rejected: 0, rejects },
});

test("the latest 100,000 ids are remembered with their answers, also through a snapshot", () => {
  const catalog = Object.assign(new Catalog(), { cluster: "c" });
  const batches = upTo(100_500).map((i) => ({ kind: "batch", array: 1, id: `b${i}`, batch: batchOf(i) }));
  catalog.apply({ version: 1, idFloor: 2, changes: [{ kind: "array", array: { id: 1, since: 0 } }, ...batches] });
  const again = new Catalog();
  [...linesOf(catalog.snapshot())].forEach(commitReader((commit) => again.apply(commit)));
  for (const { batches: ids } of [catalog.array(1), again.array(1)]) {
    const asked = [0, 500, 50_001, 100_499];
    expect(asked.map((i) => ids.get(`b${i}`))).toEqual([undefined, ...asked.slice(1).map((i) => batchOf(i))]);
  }
});

test("a listing has the ids of its moment, in order", () => {
  const ids = new BatchIds();
  const add = (i) => ids.add(`b${i}`, batchOf(i, Array(i % 40).fill({ reason: "bad" })));
  upTo(50).forEach(add);
  const listing = ids.entries();
  for (let i = 50; i < 100; i++) add(i);
  expect([...listing].map(([id, { result }]) => [id, result.rejects.length])).toEqual(
    upTo(50).map((i) => [`b${i}`, i % 40]),
  );
});
