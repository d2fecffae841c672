/** What should move when nodes come and go. Each function adds to `moves` until that is full. */
import { indexOfLeast, sumOf, upTo } from "../../../shared/base/collections.ts";
import { type Chunk, keepersOf } from "../../catalog/index.ts";
import { sizeOf } from "../../execution/index.ts";
import { alongCurve, type ChunkSet, mirrorCount } from "../../storage/index.ts";
import type { Moves } from "./moves.ts";

/** Plans to mend each chunk and each run of history that has too few mirrors, or too many. */
export function planMirrors(moves: Moves): void {
  const { transaction } = moves;
  const wanted = mirrorCount(transaction.snapshot);
  for (const { id, chunks, history } of transaction.context.catalog.arrays.values()) {
    for (const chunk of chunks.values())
      if ((chunk.mirrors?.length ?? 0) !== wanted) moves.chunk(transaction.snapshot.chunksOf(id), chunk, {});
    for (const { runs } of history)
      for (const run of runs) if ((run.mirrors?.length ?? 0) !== wanted) moves.history(id, run);
  }
}

/**
 * Plans to give a new node its share of each array's homes and mirrors, and of each grouped aggregation. History stays,
 * as it soon expires.
 */
export function planShare(moves: Moves, node: number): void {
  const { transaction } = moves;
  const { nodeCount } = transaction.job;
  for (const array of transaction.context.catalog.arrays.keys()) {
    const chunks = transaction.snapshot.chunksOf(array);
    const homes = surplus(chunks, node, nodeCount, ({ home }) => [home]);
    for (const { chunk } of homes) moves.chunk(chunks, chunk, { home: node });
    if (homes.length > 0) continue;
    for (const { chunk, donor } of surplus(chunks, node, nodeCount, (own) => own.mirrors ?? []))
      moves.chunk(chunks, chunk, { mirrors: chunk.mirrors?.map((mirror) => (mirror === donor ? node : mirror)) });
  }
  for (const aggregation of moves.aggregations.filter(({ kind }) => kind === "grouped")) {
    for (const bucket of transaction.snapshot.viewChunksOf(aggregation.id).buckets())
      if (bucket.id % nodeCount === node && bucket.home !== node) moves.viewChunk(aggregation, bucket, node);
  }
}

/** Plans to move all that a node holds to the others. */
export function planExit(moves: Moves, node: number): void {
  const { transaction } = moves;
  const { job, context } = transaction;
  const others = upTo(job.nodeCount).filter((other) => other !== node);
  const spread = (id: number): number => others[id % others.length];
  for (const { id, history } of context.catalog.arrays.values()) {
    const chunks = transaction.snapshot.chunksOf(id);
    const leastFull = (): number => others[indexOfLeast(others.map((other) => chunks.rowsOn(other)))];
    for (const chunk of [...chunks.all()].filter((each) => keepersOf(each).includes(node)))
      moves.chunk(chunks, chunk, chunk.home === node ? { home: leastFull() } : {});
    for (const run of history.flatMap(({ runs }) => runs).filter((each) => keepersOf(each).includes(node)))
      moves.history(id, run, run.home === node ? (run.mirrors?.[0] ?? spread(run.run)) : run.home);
  }
  for (const aggregation of moves.aggregations) {
    for (const chunk of transaction.snapshot.viewChunksOf(aggregation.id).all())
      if (chunk.home === node) moves.viewChunk(aggregation, chunk, spread(chunk.id));
  }
}

/**
 * The chunks that `node` should take over, with neighbours together, each from a donor that has more than its share.
 * `inRole` gives the nodes that hold a chunk in the role that is being evened out: as its home, or as its mirrors.
 */
function surplus(
  chunks: ChunkSet,
  node: number,
  nodeCount: number,
  inRole: (chunk: Chunk) => readonly number[],
): { chunk: Chunk; donor: number }[] {
  const all = alongCurve([...chunks.all()], ({ bounds }) => bounds, chunks.runOrder);
  const held = upTo(nodeCount).map(() => 0);
  for (const chunk of all) for (const holder of inRole(chunk)) held[holder] += sizeOf(chunk);
  const share = sumOf(held, (rows) => rows) / nodeCount;
  return all.flatMap((chunk) => {
    const size = sizeOf(chunk);
    const donor = inRole(chunk).find((holder) => held[holder] - size / 2 > share && held[holder] - size > held[node]);
    const isKept = inRole(chunk).includes(node) || chunk.home === node;
    if (donor === undefined || isKept || held[node] + size / 2 > share) return [];
    held[donor] -= size;
    held[node] += size;
    return { chunk, donor };
  });
}
