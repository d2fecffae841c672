/** Reading a feed whose rows lie or arise on the nodes. */
import { groupBy, inGroups, sumOf } from "../../shared/collections.ts";
import { allOf, columnAt, type Expression } from "../../shared/expressions/expression.ts";
import { mayHoldIn } from "../../shared/expressions/skipping.ts";
import { RIGHT } from "../../shared/plan/join-spec.ts";
import { conditionsOf, type Step } from "../../shared/plan/steps.ts";
import type { FoldPart, ScanReply, ScanRequest, ScanSource } from "../../shared/protocol/messages.ts";
import { type Chunk, liveRowsOf, refOf } from "../catalog/model.ts";
import type { Job } from "../cluster/job.ts";
import { type Feed, type Fold, type Join, leadingArray, type NodeSource } from "../dataflow/stages.ts";
import { planRound } from "../maintenance/plan-round.ts";
import { sharesOf } from "../maintenance/requests.ts";
import { type Probing, Round } from "../maintenance/round.ts";
import { noteReplicas } from "../maintenance/run-round.ts";
import type { Transaction } from "../transaction.ts";

/** A request to a node reads about this many rows, which bounds what the coordinator holds at a time. */
const ROWS_PER_REQUEST = 131_072;
/** What a chunk adds to a request or a round besides its rows, in rows. */
const CHUNK_OVERHEAD_ROWS = 16;
/** A guess, as the coordinator does not count a bucket's groups. */
const BUCKET_ROWS = ROWS_PER_REQUEST / 4;

/** Picks parts of a source by their ids: chunks of its leading array, or buckets. */
export type PartFilter = (id: number) => boolean;

/** What to ask of some nodes at once. */
export type Leg = ReadonlyMap<number, ScanSource>;

/** Has the nodes scan, and goes on only as fast as the replies are taken. */
export async function* scanFeed(
  transaction: Transaction,
  { source, steps }: Feed<NodeSource>,
  end: ScanRequest["end"],
  parts?: PartFilter,
): AsyncGenerator<ScanReply> {
  const legs =
    source.kind === "pairs"
      ? pairLegs(transaction, source.join, { probing: "all" }, parts)
      : storedLegs(transaction, source, steps, parts);
  for await (const reply of scanLegs(transaction.job, legs, steps, end)) {
    if (source.kind !== "pairs") transaction.rowsScanned += reply.effort.rows;
    yield reply;
  }
}

export async function* scanLegs(
  job: Job,
  legs: Iterable<Leg>,
  steps: readonly Step[],
  end: ScanRequest["end"],
): AsyncGenerator<ScanReply> {
  for (const leg of legs) {
    let nodes = [...leg.keys()];
    let replies = await job.callEach("scan", leg, (source) => ({ source, steps, end }));
    while (replies.length > 0) {
      yield* replies;
      const cursors = new Map(
        replies.flatMap(({ cursor }, i) => (cursor === undefined ? [] : [[nodes[i], cursor] as const])),
      );
      nodes = [...cursors.keys()];
      replies = await job.callEach("resumeScan", cursors, (cursor) => cursor);
    }
  }
}

/** All the parts of a source, with neighbours together. */
export function partsOf(transaction: Transaction, source: NodeSource): { id: number; rows: number }[] {
  const array = leadingArray(source);
  if (array !== undefined)
    return inOrder(transaction.chunksOf(array).all()).map((chunk) => ({ id: chunk.id, rows: sizeOf(chunk) }));
  const buckets = source.kind === "fold" ? transaction.viewChunksOf(source.fold.id).buckets() : [];
  return buckets.map(({ id }) => ({ id, rows: BUCKET_ROWS }));
}

/** The chunks of a join's leading side that can have a match, with neighbours together. */
export function probingChunks(transaction: Transaction, { spec, arrays, lead }: Join, parts?: PartFilter): Chunk[] {
  return inOrder(chunksWhere(transaction, arrays[lead], spec.inputs[lead].filter, parts));
}

/** Plans, one by one, the rounds of bounded size in which chunks of a join's leading side probe the other. */
export function* roundsOf(transaction: Transaction, join: Join, how: Probing, parts?: PartFilter): Generator<Round> {
  const leading = transaction.chunksOf(join.arrays[join.lead]);
  const read = new Set<number>();
  for (const group of inGroups(probingChunks(transaction, join, parts), transaction.roundRows, sizeOf)) {
    const round = new Round(transaction);
    const probes = group.map((chunk) => round.slotOf(leading, chunk));
    round.addJoin(join, how, probes);
    planRound(round);
    const unread = [...round.slots.values()].filter(({ chunk }) => !read.has(chunk.id) && read.add(chunk.id));
    if (!how.stride) transaction.rowsScanned += sumOf(unread, ({ chunk }) => liveRowsOf(chunk));
    yield round;
  }
}

export function* pairLegs(transaction: Transaction, join: Join, how: Probing, parts?: PartFilter): Generator<Leg> {
  for (const round of roundsOf(transaction, join, how, parts)) {
    const shares = sharesOf(round);
    noteReplicas(round, shares);
    yield new Map([...shares].map(([node, { joins }]) => [node, { kind: "pairs", work: joins[0].work }]));
  }
}

/** A fold's chunks by their homes: all, or those with the given ids. Without states, an anchor's chunk matters only to an outer join. */
export function foldPartsOf(
  transaction: Transaction,
  fold: Fold,
  ids?: Iterable<number>,
): Map<number, (FoldPart & { readonly rows: number })[]> {
  const viewChunks = transaction.viewChunksOf(fold.id);
  if (fold.kind === "grouped") {
    const buckets = viewChunks.buckets().map(({ id, home, copy }) => ({ id, home, copy, rows: BUCKET_ROWS }));
    const wanted = ids && new Set(ids);
    return groupBy(
      buckets.filter(({ id }) => wanted?.has(id) ?? true),
      ({ home }) => home,
    );
  }
  const anchors = transaction.chunksOf(fold.arrays[fold.spec.side]);
  const parts = (ids ? [...ids].map((id) => anchors.get(id)) : [...anchors.all()]).flatMap((anchor) => {
    const { home, copy } = viewChunks.find(anchor.id) ?? { home: anchor.home };
    return copy !== undefined || fold.spec.outer
      ? [{ id: anchor.id, home, copy, chunk: refOf(anchor), rows: sizeOf(anchor) }]
      : [];
  });
  return groupBy(parts, ({ home }) => home);
}

/** What the rows of the source's leading array must meet to pass `steps`, as far as that can be told. */
export function conditionOn(source: NodeSource, steps: readonly Step[]): Expression | undefined {
  const spec = source.kind === "fold" ? source.fold.spec : undefined;
  if (spec?.kind === "grouped") return undefined;
  const conditions = conditionsOf(steps);
  if (!spec?.grouping) return allOf([...conditions, spec?.keep].filter((each) => each !== undefined));
  const { keys, aggregates } = spec.grouping;
  const unknown = aggregates.map(({ type }) => columnAt(RIGHT, type));
  const fromKeys = conditionsOf([{ kind: "project", expressions: [...keys, ...unknown] }, ...steps]);
  return allOf([...fromKeys, spec.keep].filter((each) => each !== undefined));
}

function storedLegs(
  transaction: Transaction,
  source: NodeSource & { kind: "array" | "fold" },
  steps: readonly Step[],
  parts?: PartFilter,
): Leg[] {
  const array = leadingArray(source);
  const condition = conditionOn(source, steps);
  const chunks = array === undefined ? [] : chunksWhere(transaction, array, condition, parts);
  const skipping =
    condition && array !== undefined ? { condition, layout: transaction.chunksOf(array).layout } : undefined;
  if (source.kind === "array") {
    const byHome = groupBy(chunks, ({ home }) => home);
    return legsOf(byHome, sizeOf, (group) => ({ kind: "array", chunks: group.map(refOf), skipping }));
  }
  const { fold } = source;
  const { spec } = fold;
  transaction.context.lostViews.checkWhole(fold);
  const ids = (array === undefined ? partsOf(transaction, source) : chunks)
    .map(({ id }) => id)
    .filter(parts ?? (() => true));
  // Where rows share groups, skipping some would leave a group's states incomplete.
  const isWhole = spec.kind === "anchored" && spec.grouping?.unique !== false;
  return legsOf(
    foldPartsOf(transaction, fold, ids),
    (part) => part.rows,
    (group) => ({
      kind: "fold",
      spec,
      stamp: transaction.stamp,
      parts: group,
      skipping: isWhole ? skipping : undefined,
    }),
  );
}

export function chunksWhere(
  transaction: Transaction,
  array: number,
  condition?: Expression,
  parts?: PartFilter,
): Chunk[] {
  return [...transaction.chunksOf(array).all()].filter(
    ({ id, bounds }) => (parts?.(id) ?? true) && (!condition || mayHoldIn(condition, bounds)),
  );
}

function legsOf<Part>(
  byHome: ReadonlyMap<number, Part[]>,
  rowsOf: (part: Part) => number,
  sourceOf: (group: Part[]) => ScanSource,
): Leg[] {
  const legs: Map<number, ScanSource>[] = [];
  for (const [node, own] of byHome) {
    for (const [i, group] of [...inGroups(own, ROWS_PER_REQUEST, rowsOf)].entries())
      (legs[i] ??= new Map()).set(node, sourceOf(group));
  }
  return legs;
}

function sizeOf(chunk: Chunk): number {
  return liveRowsOf(chunk) + CHUNK_OVERHEAD_ROWS;
}

function inOrder(chunks: Iterable<Chunk>): Chunk[] {
  return [...chunks].sort((a, b) => a.bounds.low[0] - b.bounds.low[0]);
}
