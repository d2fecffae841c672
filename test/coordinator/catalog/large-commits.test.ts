import { expect, test } from "vitest";
import { commitReader, linesOf } from "../../../coordinator/catalog/index.ts";

const commitOf = (idFloor, count) => ({
  version: 1,
  idFloor,
  changes: Array.from({ length: count }, (_, value) => ({ kind: "setting", name: "a", value })),
});

test("a large commit is several lines, and counts only if its last one was written", () => {
  const [broken, whole, empty] = [commitOf(1, 25_000), commitOf(2, 20_001), commitOf(3, 0)];
  const lines = [...[...linesOf([broken])].slice(0, -1), ...linesOf([whole, empty])];
  const replayed = [];
  lines.forEach(commitReader((commit) => replayed.push(commit)));
  expect([lines.length, replayed]).toEqual([2 + 3 + 1, [whole, empty]]);
});
