/** Reading a feed whose rows lie or arise on the nodes. */

import { upTo } from "../../../shared/base/collections.ts";
import { canFail } from "../../../shared/compute/expressions/registry.ts";
import { canFailToRead, expressionsOf } from "../../../shared/compute/plan/aggregation-spec.ts";
import { expressionsIn, readBy, type Step } from "../../../shared/compute/plan/steps.ts";
import type { ScanReply, ScanRequest, ScanSource } from "../../../shared/wire/protocol/scans.ts";
import type { Job } from "../../cluster/index.ts";
import type { Feed, Join, NodeSource } from "../../sql/index.ts";
import type { Access, ScanPass, StoredScan, Transaction } from "../../storage/index.ts";
import type { Probing } from "../round/pairs.ts";
import { workByNode } from "../round/requests.ts";
import { noteReplicas } from "../round/run-round.ts";
import { type PartFilter, roundsOf } from "./parts.ts";
import { plainAccess, storedScanOf } from "./stored-scan.ts";

/** Has the nodes scan, and goes on only as fast as the replies are taken. */
export async function* scanFeed(
  transaction: Transaction,
  { source, steps }: Feed<NodeSource>,
  end: ScanRequest["end"],
  parts?: PartFilter,
): AsyncGenerator<ScanReply> {
  const { job } = transaction;
  const isFallible = [...expressionsIn(steps), ...("keys" in end ? expressionsOf(end) : [])].some(canFail);
  if (source.kind === "pairs") {
    const how = { probing: "all", reads: readBy(steps, end), canFail: isFallible } as const;
    return yield* scanPasses(job, pairPasses(transaction, source.join, how, parts), steps, end);
  }
  if (source.kind === "partitions")
    return yield* scanPasses(job, [new Map(upTo(job.nodeCount).map((node) => [node, source]))], steps, end);

  const scan = storedScanOf(transaction.snapshot, { source, steps }, end, parts);
  const accesses = await accessesFor(transaction, scan);
  const [best] = accesses;
  const costWithout = accesses.find(({ index }) => index === undefined)?.cost ?? best.cost;
  const read = { scan, index: best.index, usesLayout: best.usesLayout, costWithout, rowsScanned: 0 };
  if (transaction.isForClient) transaction.profile.reads.push(read);
  if (best.index !== undefined) transaction.profile.indexesUsed.add(best.index);
  const passes = await best.passes();
  job.trace.fork(passes.flatMap((pass) => [...pass.values()].flatMap(weightsOf)));
  // An access with steps of its own reads other columns than the source's.
  const isNamed =
    !best.steps && (isFallible || (source.kind === "aggregation" && canFailToRead(source.aggregation.spec)));
  const naming = isNamed ? transaction.snapshot.namingOf(source) : undefined;
  for await (const reply of scanPasses(job, passes, best.steps ?? steps, end, naming)) {
    best.hear?.(reply);
    read.rowsScanned += reply.effort.rows;
    transaction.profile.rowsScanned += reply.effort.rows;
    yield reply;
  }
}

/** Every way to do the scan, the cheapest first. */
export async function accessesFor(transaction: Transaction, scan: StoredScan): Promise<Access[]> {
  const accesses = [plainAccess(transaction.snapshot, scan)];
  for (const path of transaction.paths) accesses.push(...(await path.offers(transaction, scan)));
  return accesses.sort((a, b) => a.cost - b.cost);
}

/** The sizes of the parts of a request that could each be read on a node of its own. */
function weightsOf(source: ScanSource): number[] {
  if (source.kind === "array") return source.chunks.map(({ bytes }) => bytes);
  if (source.kind === "snapshots") return weightsOf(source.aggregation);
  return source.kind === "aggregation" ? source.parts.map(({ chunk }) => chunk?.bytes ?? 1) : [];
}

export async function* scanPasses(
  job: Job,
  passes: Iterable<ScanPass> | AsyncIterable<ScanPass>,
  steps: readonly Step[],
  end: ScanRequest["end"],
  naming?: ScanRequest["naming"],
): AsyncGenerator<ScanReply> {
  for await (const pass of passes) {
    // Each node works on its next reply while the last ones are taken. They are taken in turn, so their order is fixed.
    const awaited = [...pass].map(([node, source]) => ({
      node,
      reply: job.scan(node, { source, naming, steps, end }),
    }));
    for (const { reply } of awaited) reply.catch(() => undefined);
    for (let next = awaited.shift(); next; next = awaited.shift()) {
      const [{ node }, reply] = [next, await next.reply];
      if (reply.cursor !== undefined) {
        const later = job.call(node, "resumeScan", reply.cursor);
        later.catch(() => undefined);
        awaited.push({ node, reply: later });
      }
      yield reply;
    }
  }
}

export async function* pairPasses(
  transaction: Transaction,
  join: Join,
  how: Probing,
  parts?: PartFilter,
): AsyncGenerator<ScanPass> {
  for await (const round of roundsOf(transaction, join, how, parts)) {
    const byNode = workByNode(round);
    noteReplicas(round, byNode);
    transaction.job.trace.fork(round.pairs.map(({ work }) => work));
    yield new Map(
      [...byNode].map(([node, own]) => [node, { kind: "pairs", work: own.joins[0].work, supplies: own.supplies }]),
    );
  }
}
