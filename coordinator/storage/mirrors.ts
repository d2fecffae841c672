/**
 * With `cluster.replicas` above 1, each chunk and each run of history has *mirrors*: further nodes that keep it on
 * disk.
 */

import { entryOf, inGroups, upTo } from "../../shared/base/collections.ts";
import { fail } from "../../shared/base/errors.ts";
import type { ChunkRef, RunSummary } from "../../shared/wire/protocol/messages.ts";
import { type Kept, keepersOf, NO_NODE } from "../catalog/index.ts";
import type { Job } from "../cluster/index.ts";
import type { Snapshot } from "./transaction/snapshot.ts";
import type { Transaction } from "./transaction/transaction.ts";

/** A node is asked to fetch and write about this much at a time. */
const BYTES_PER_CALL = 8 * 2 ** 20;

/** The runs that nodes are to fetch and keep. */
export class Copying {
  private readonly byNode = new Map<number, { ref: ChunkRef; bytes: number }[]>();

  add(node: number, from: number, runs: readonly Pick<RunSummary, "id" | "bytes">[]): void {
    const own = entryOf(this.byNode, node, () => []);
    for (const { id, bytes } of runs) own.push({ ref: { runs: [id], home: from }, bytes });
  }

  async run(job: Job): Promise<void> {
    const copying = [...this.byNode].map(async ([node, own]) => {
      for (const group of inGroups(own, BYTES_PER_CALL, ({ bytes }) => bytes)) {
        const refs = group.map(({ ref }) => ref);
        await job.call(node, "keep", refs);
      }
    });
    await Promise.all(copying);
  }
}

export function hasEnoughNodes({ settings, context: { catalog } }: Snapshot): boolean {
  return catalog.nodes.length >= settings["cluster.replicas"];
}

/** Fails unless there are enough nodes to hold new rows. */
export function checkCopies(snapshot: Snapshot): void {
  if (hasEnoughNodes(snapshot)) return;
  const { catalog } = snapshot.context;
  const wanted = snapshot.settings["cluster.replicas"];
  const down = [...catalog.nodeStates].flatMap(([id, state]) => (state === "down" ? id : []));
  const cause = down.length > 0 ? `node ${down.join(", ")} is down` : `the cluster has ${catalog.nodes.length}`;
  fail(
    "unavailable",
    `new rows must be held by ${wanted} nodes, but ${cause}; start or add a node, or lower cluster.replicas`,
  );
}

/** The node that is being drained, or `NO_NODE` if none is, or if another has died and it is needed after all. */
function leavingNode({ settings, context: { catalog, leaving } }: Snapshot): number {
  const canLeave = leaving !== undefined && catalog.nodes.length > settings["cluster.replicas"];
  return canLeave ? catalog.nodes.indexOf(leaving) : NO_NODE;
}

/** How many mirrors there should be, and can be. */
export function mirrorCount({ settings, nodeCount }: Snapshot): number {
  return Math.min(settings["cluster.replicas"], nodeCount) - 1;
}

/**
 * Picks the mirrors of the chunk or run `id`: those that it has, then the `preferred` nodes, which hold most of it.
 * The others follow from the id, which spreads a node's chunks, and the work after its death, over all the rest.
 */
export function withMirrors<T extends Kept>(
  snapshot: Snapshot,
  kept: T,
  id: number,
  preferred: readonly number[] = [],
): T {
  const leaving = leavingNode(snapshot);
  const isFit = (node: number): boolean => node !== kept.home && node !== leaving;
  const others = upTo(snapshot.nodeCount).filter(isFit);
  const start = (Math.imul(id, 0x9e3779b1) >>> 16) % others.length;
  const ranked = [...(kept.mirrors ?? []), ...preferred, ...others.slice(start), ...others.slice(0, start)];
  const mirrors = [...new Set(ranked.filter(isFit))].slice(0, mirrorCount(snapshot));
  return { ...kept, mirrors: mirrors.length > 0 ? mirrors : undefined };
}

/** Has all that a transaction wrote, or took from a mirror, kept by as many nodes as it should be. */
export async function mirrorChanges(transaction: Transaction): Promise<void> {
  const { context, job, snapshot, writes } = transaction;
  const { historyRuns } = writes;
  const isMirrored = mirrorCount(snapshot) > 0;
  const copying = new Copying();
  for (const [array, ids] of writes.touched) {
    const chunks = snapshot.chunksOf(array);
    for (const id of ids) {
      const found = chunks.find(id);
      if (!found || (snapshot.settings["cluster.replicas"] === 1 && !found.mirrors)) continue;
      const before = context.catalog.arrays.get(array)?.chunks.get(id);
      const keepers = before ? keepersOf(before) : [];
      const chunk = withMirrors(snapshot, found, id, keepers);
      writes.putChunk(chunks, chunk);
      const fresh = chunk.runs.filter((run) => !before?.runs.some((old) => old.id === run.id));
      if (fresh.length > 0) checkCopies(snapshot);
      for (const node of chunk.mirrors ?? [])
        copying.add(node, chunk.home, keepers.includes(node) ? fresh : chunk.runs);
    }
  }
  for (const [i, own] of isMirrored ? historyRuns.entries() : []) {
    const { run, bytes, home, mirrors = [] } = (historyRuns[i] = withMirrors(snapshot, own, own.run));
    for (const node of mirrors) copying.add(node, home, [{ id: run, bytes }]);
  }
  await copying.run(job);
}
