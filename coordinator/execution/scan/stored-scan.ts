/** The plain way to read an array or an aggregation, which the other ways narrow down. */

import { groupBy, inGroups, sumOf } from "../../../shared/base/collections.ts";
import {
  allOf,
  columnAt,
  columnsIn,
  conjunctsOf,
  type Expression,
} from "../../../shared/compute/expressions/expression.ts";
import { limitsBlocks } from "../../../shared/compute/layouts/blocks.ts";
import { RIGHT } from "../../../shared/compute/plan/join-spec.ts";
import { conditionsOf, type Step } from "../../../shared/compute/plan/steps.ts";
import type { Arranged, ScanSource, Seeking, Skipping } from "../../../shared/wire/protocol/scans.ts";
import { type Feed, leadingArray, type NodeSource } from "../../sql/index.ts";
import {
  type Access,
  type ScanPass,
  type Snapshot,
  type StoredScan,
  type StoredSource,
  sizedRefOf,
} from "../../storage/index.ts";
import { aggregationPartsOf, chunksWhere, type PartFilter, partsOf, sizeOf } from "./parts.ts";

/** A request names chunks with about this many rows, so that its size is bounded. Replies are cut to size by the node. */
const ROWS_PER_REQUEST = 2 ** 25;
/** The same for a scan that may have enough long before its end. */
const ROWS_PER_HESITANT_REQUEST = 2 ** 17;

/** What an access adds to a plain scan. */
export interface Narrowing {
  /** By part: about how many rows will be read of it. One that is not listed is left out. */
  readonly rows: ReadonlyMap<number, number>;
  /** What a request for these parts must say besides. */
  extrasFor(parts: readonly number[]): { readonly seeking?: Seeking; readonly arranged?: Arranged };
}

export function storedScanOf(
  snapshot: Snapshot,
  { source, steps }: Feed<StoredSource>,
  end: StoredScan["end"],
  isWanted: PartFilter = () => true,
): StoredScan {
  if (source.kind === "aggregation") snapshot.checkWhole(source.aggregation);
  const array = leadingArray(source);
  const condition = conditionOn(source, steps);
  const chunks = array === undefined ? [] : chunksWhere(snapshot, array, condition, isWanted);
  const parts = (array === undefined ? partsOf(snapshot, source) : chunks).map(({ id }) => id).filter(isWanted);
  return { source, steps, end, condition, chunks, parts };
}

/** `steps`, as if they began at the rows of the source's leading array. Undefined if it has none. */
export function stepsFromArray(source: NodeSource, steps: readonly Step[]): Step[] | undefined {
  const spec = source.kind === "aggregation" ? source.aggregation.spec : undefined;
  if (spec?.kind === "grouped") return undefined;
  const first: Step[] = spec?.keep ? [{ kind: "filter", condition: spec.keep }] : [];
  if (!spec?.grouping) return [...first, ...steps];
  const { keys, aggregates } = spec.grouping;
  const unknown = aggregates.map(({ type }) => columnAt(RIGHT, type));
  return [...first, { kind: "project", expressions: [...keys, ...unknown] }, ...steps];
}

/** What the rows of the source's leading array must meet to pass `steps`, as far as that can be told. */
export function conditionOn(source: NodeSource, steps: readonly Step[]): Expression | undefined {
  return allOf(conditionsOf(stepsFromArray(source, steps) ?? []).filter((each) => each !== undefined));
}

/**
 * Whether rows of the leading array may be left out. Where they share groups, that would leave a group's states
 * incomplete.
 */
export function followsRows(source: StoredSource): boolean {
  return (
    source.kind === "array" ||
    (source.aggregation.kind === "anchored" && source.aggregation.spec.grouping?.unique !== false)
  );
}

export function plainAccess(snapshot: Snapshot, scan: StoredScan): Access {
  const { source, chunks } = scan;
  const cost =
    leadingArray(source) === undefined ? sumOf(partsOf(snapshot, source), ({ rows }) => rows) : sumOf(chunks, sizeOf);
  return { cost, passes: () => passesOf(snapshot, scan) };
}

export function passesOf(snapshot: Snapshot, scan: StoredScan, narrowing?: Narrowing): ScanPass[] {
  const { source, chunks, parts, end } = scan;
  const mayEndEarly = end.kind === "rows" && end.order.length === 0 && end.limit < Infinity;
  const rowsPerRequest = mayEndEarly ? ROWS_PER_HESITANT_REQUEST : ROWS_PER_REQUEST;
  const skipping = skippingOf(snapshot, scan);
  const isRead = (id: number): boolean => narrowing?.rows.has(id) ?? true;
  const extrasFor = (group: readonly { id: number }[]): object | undefined =>
    narrowing?.extrasFor(group.map(({ id }) => id));
  if (source.kind === "array") {
    const read = chunks.filter(({ id }) => isRead(id));
    return inPasses(
      groupBy(read, ({ home }) => home),
      (chunk) => narrowing?.rows.get(chunk.id) ?? sizeOf(chunk),
      (group) => ({ kind: "array", chunks: group.map(sizedRefOf), skipping, ...extrasFor(group) }),
      rowsPerRequest,
    );
  }
  const { spec } = source.aggregation;
  return inPasses(
    aggregationPartsOf(snapshot, source.aggregation, parts.filter(isRead)),
    (part) => narrowing?.rows.get(part.id) ?? part.rows,
    (group) => ({ kind: "aggregation", spec, stamp: snapshot.stamp, parts: group, skipping, ...extrasFor(group) }),
    rowsPerRequest,
  );
}

function skippingOf(snapshot: Snapshot, { source, condition }: StoredScan): Skipping | undefined {
  const array = leadingArray(source);
  if (array === undefined || !followsRows(source)) return undefined;
  const { runOrder } = snapshot.chunksOf(array);
  const helps = (part: Expression): boolean =>
    limitsBlocks(part) || columnsIn(part).some((column) => column < runOrder.rank);
  const helping = allOf(conjunctsOf(condition).filter(helps));
  return helping && { condition: helping, runOrder };
}

export function inPasses<Part>(
  byHome: ReadonlyMap<number, Part[]>,
  sizeOfPart: (part: Part) => number,
  sourceOf: (group: Part[]) => ScanSource,
  rowsPerRequest = ROWS_PER_REQUEST,
): ScanPass[] {
  const passes: Map<number, ScanSource>[] = [];
  for (const [node, own] of byHome) {
    for (const [i, group] of [...inGroups(own, rowsPerRequest, sizeOfPart)].entries())
      (passes[i] ??= new Map()).set(node, sourceOf(group));
  }
  return passes;
}
