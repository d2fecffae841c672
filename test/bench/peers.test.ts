import { describe, expect, test } from "vitest";
import { PEERS } from "../../bench/peers/registry.ts";
import { differencesBetween } from "../../bench/workloads/answers.ts";
import { GEO_DISC, SKY } from "../../bench/workloads/generated.ts";
import { mixOf } from "../../bench/workloads/mix.ts";
// The launcher starts the built command line, which it finds beside itself.
import { measure } from "../../dist/bench/peers/measure.js";

const SIZE = { rows: 20_000, batches: 3, batchRows: 1000 };

describe("the benchmark's comparison", () => {
  test.each([GEO_DISC, SKY, mixOf(SKY)])("finds that the installed peers agree on $name", async (workload) => {
    const able = PEERS.filter((peer) => peer.obstacle(workload) === undefined);
    const { peers } = await measure(workload, SIZE, able);
    expect(peers).toMatchObject(Object.fromEntries(able.map(({ name }) => [name, { differences: 0 }])));
  });

  test("catches a peer that searches too small a disc", async () => {
    const honest = PEERS.find(({ name }) => name === "duckdb");
    const workload = { ...GEO_DISC, shape: { kind: "disc", radius: 9 } };
    const { peers } = await measure(GEO_DISC, SIZE, [{ ...honest, run: (task) => honest.run({ ...task, workload }) }]);
    expect(peers.duckdb.differences).toBeGreaterThan(0);
  });

  test("ignores order, and counts wrong, missing and repeated rows", () => {
    const answerOf = (rows) => [0, 1].map((column) => Float64Array.from(rows, (row) => row[column]));
    const [a, b, wrong] = [
      [1, 5],
      [2, 7],
      [2, 8],
    ];
    const differences = (...rows) => differencesBetween(answerOf([a, b]), answerOf(rows), { identity: ["id"] });
    expect([differences(b, a), differences(a, wrong), differences(a), differences(a, b, b)]).toEqual([0, 2, 1, 1]);
  });
});
