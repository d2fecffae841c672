/** Reading a feed whose rows lie or arise on the nodes. */
import { groupBy, inGroups } from "../../shared/collections.ts";
import { allOf, columnAt, type Expression } from "../../shared/expressions/expression.ts";
import { RIGHT } from "../../shared/plan/join-spec.ts";
import { conditionsOf, readBy, type Step } from "../../shared/plan/steps.ts";
import type { ScanReply, ScanRequest, ScanSource } from "../../shared/protocol/messages.ts";
import { sizedRefOf } from "../chunks/sizes.ts";
import type { Job } from "../cluster/job.ts";
import { type Feed, type Join, leadingArray, type NodeSource } from "../dataflow/stages.ts";
import { chunksWhere, foldPartsOf, type PartFilter, partsOf, roundsOf, sizeOf } from "../maintenance/parts.ts";
import { sharesOf } from "../maintenance/requests.ts";
import type { Probing } from "../maintenance/round.ts";
import { noteReplicas } from "../maintenance/run-round.ts";
import type { Transaction } from "../transaction.ts";

/** A request to a node reads about this many rows, which bounds what the coordinator holds at a time. */
const ROWS_PER_REQUEST = 131_072;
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
      ? pairLegs(transaction, source.join, { probing: "all", reads: readBy(steps, end) }, parts)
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

export function* pairLegs(transaction: Transaction, join: Join, how: Probing, parts?: PartFilter): Generator<Leg> {
  for (const round of roundsOf(transaction, join, how, parts)) {
    const shares = sharesOf(round);
    noteReplicas(round, shares);
    yield new Map(
      [...shares].map(([node, share]) => [
        node,
        { kind: "pairs", work: share.joins[0].work, supplies: share.supplies },
      ]),
    );
  }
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
    return legsOf(byHome, sizeOf, (group) => ({ kind: "array", chunks: group.map(sizedRefOf), skipping }));
  }
  const { fold } = source;
  const { spec } = fold;
  transaction.checkWhole(fold);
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

function legsOf<Part>(
  byHome: ReadonlyMap<number, Part[]>,
  sizeOfPart: (part: Part) => number,
  sourceOf: (group: Part[]) => ScanSource,
): Leg[] {
  const legs: Map<number, ScanSource>[] = [];
  for (const [node, own] of byHome) {
    for (const [i, group] of [...inGroups(own, ROWS_PER_REQUEST, sizeOfPart)].entries())
      (legs[i] ??= new Map()).set(node, sourceOf(group));
  }
  return legs;
}
