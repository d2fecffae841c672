import { expect, test } from "vitest";
import { SimulatedCluster } from "../../../simulator/cluster.ts";
import { Dice } from "../../../simulator/dice.ts";

/** Has `befall` act on the node n1 for 30 seconds, and returns whether that was given up by then. */
function isGivenUpAfter(befall) {
  const layout = { nodes: 3, replicas: 2, hasStandby: false, cacheBytes: 2 ** 30, segmentBytes: 2 ** 25 };
  const cluster = new SimulatedCluster(new Dice(1), layout);
  async function story() {
    await cluster.insist((coordinator) => coordinator.sql("CREATE ARRAY A <> [x]; INSERT INTO A VALUES (1)"));
    befall(cluster.nodes[0], cluster);
    await cluster.time.sleep(30_000);
    return cluster.story.some((line) => line.includes("node n1 stopped answering"));
  }
  return cluster.time.run(story());
}

test("a node that is busy is waited for", async () => {
  const befall = ({ life }) => {
    life.freeze();
    life.isBusy = true;
  };
  expect(await isGivenUpAfter(befall)).toBe(false);
});

test("a node that is frozen is given up", async () => {
  expect(await isGivenUpAfter(({ life }) => life.freeze())).toBe(true);
});

test("a node whose heartbeats are lost is given up, though it answers the coordinator's connections", async () => {
  const befall = (_, { network }) => {
    const { carry } = network;
    network.carry = (from, to, message) => from.startsWith("n1") || carry.call(network, from, to, message);
  };
  expect(await isGivenUpAfter(befall)).toBe(true);
});
