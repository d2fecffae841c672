import { fail } from "../../../shared/base/errors.ts";
import { combinerFor, dealtToNodes } from "../../../shared/compute/plan/partitioning.ts";
import { frameOf } from "../../../shared/data/columns/frame.ts";
import type { PartitionsEnd } from "../../../shared/wire/protocol/scans.ts";
import { type Feed, isOnNodes, type StageOf } from "../../sql/index.ts";
import type { Transaction } from "../../storage/index.ts";
import { readFeed } from "./read.ts";
import { scanFeed } from "./scan.ts";

/** Deals a feed's rows to the nodes, by their keys. Those that lie on a node go from there. */
export async function dealFeed(
  transaction: Transaction,
  { id: stage, partitioning, width }: StageOf<"partitioned">,
  feed: Feed,
): Promise<void> {
  const { job } = transaction;
  const { nodeCount } = job;
  if (nodeCount === 0) fail("unavailable", "a window function needs the nodes, and not all of them are up");
  if (isOnNodes(feed)) {
    const end: PartitionsEnd = { kind: "partitions", stage, partitioning, width, nodeCount };
    for await (const _ of scanFeed(transaction, feed, end));
    return;
  }
  for await (const table of readFeed(transaction, feed, width)) {
    const combiner = combinerFor(partitioning);
    combiner.add(frameOf(table));
    const byNode = dealtToNodes(combiner.partial(), partitioning, nodeCount);
    await job.callEach("takePartials", byNode, (partials) => ({ stage, partitioning, partials }));
  }
}
