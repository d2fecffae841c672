import { groupBy, inGroups } from "../../shared/collections.ts";
import { columnAt, type Expression, substitute } from "../../shared/expressions/expression.ts";
import { mayHoldIn } from "../../shared/expressions/skipping.ts";
import type { Step } from "../../shared/plan/steps.ts";
import { leadingSide, type ViewSpec } from "../../shared/plan/view-spec.ts";
import type { ScanReply, ScanRequest, ScanSource } from "../../shared/protocol/messages.ts";
import { type Chunk, liveRowsOf, refOf, type ViewChunk } from "../catalog/model.ts";
import type { Job } from "../cluster/job.ts";

/** A request to a node reads about this many rows, which bounds what the coordinator holds at a time. */
const ROWS_PER_REQUEST = 131_072;

/** Stands for a column that is not a dimension, and so says nothing of where its rows lie. */
const NO_DIMENSION = Number.MAX_SAFE_INTEGER;

/** What to ask of each node, one request after another. */
export type Itinerary = ReadonlyMap<number, readonly ScanSource[]>;

/** The chunks of an array in which some row may pass `steps`. */
export function arrayItinerary(chunks: Iterable<Chunk>, steps: readonly Step[]): Itinerary {
  const conditions = conditionsOn(steps, (column) => column);
  const wanted = [...chunks].filter(({ bounds }) => conditions.every((condition) => mayHoldIn(condition, bounds)));
  return itineraryOf(wanted, liveRowsOf, (group) => ({ kind: "array", chunks: group.map(refOf) }));
}

/** The chunks of a view in which some row may pass `steps`. `anchorOf` gives the array chunk that a view chunk follows. */
export function viewItinerary(
  view: {
    readonly spec: ViewSpec;
    readonly stamp: number;
    readonly chunks: Iterable<ViewChunk>;
    anchorOf(id: number): Chunk;
  },
  steps: readonly Step[],
): Itinerary {
  const { spec, stamp } = view;
  const offset = leadingSide(spec) * spec.join.inputs[0].width;
  const conditions = conditionsOn(steps, (column) => {
    const key = spec.keys.at(column);
    return key?.kind === "column" ? key.index - offset : NO_DIMENSION;
  });
  const parts = [...view.chunks]
    .map(({ id, home, copy }) => ({ home, copy, anchor: spec.anchor && view.anchorOf(id) }))
    .filter(({ anchor }) => !anchor || conditions.every((condition) => mayHoldIn(condition, anchor.bounds)));
  return itineraryOf(
    parts,
    ({ anchor }) => (anchor ? liveRowsOf(anchor) : ROWS_PER_REQUEST / 4),
    (group) => ({
      kind: "view",
      spec,
      stamp,
      parts: group.map(({ copy, anchor }) => ({ copy, chunk: anchor && refOf(anchor) })),
    }),
  );
}

/** Has all nodes scan at once, and goes on only as fast as the replies are taken. */
export async function* scan(
  job: Job,
  itinerary: Itinerary,
  steps: readonly Step[],
  end: ScanRequest["end"],
): AsyncGenerator<ScanReply> {
  for (let stage = 0; ; stage++) {
    const sources = new Map(
      [...itinerary].flatMap(([node, own]) => (stage < own.length ? [[node, own[stage]] as const] : [])),
    );
    if (sources.size === 0) return;
    yield* await job.callEach("scan", sources, (source) => ({ source, steps, end }));
  }
}

function itineraryOf<Part extends { home: number }>(
  parts: readonly Part[],
  rowsOf: (part: Part) => number,
  sourceOf: (group: Part[]) => ScanSource,
): Itinerary {
  const byHome = [...groupBy(parts, (part) => part.home)];
  return new Map(
    byHome.map(([node, own]) => [
      node,
      Array.from(
        inGroups(own, ROWS_PER_REQUEST, (part) => rowsOf(part) + 16),
        sourceOf,
      ),
    ]),
  );
}

/** The filters among `steps`, restated over the array's columns. `columnOf` maps a column of the steps' input to one of those. */
function conditionsOn(steps: readonly Step[], columnOf: (column: number) => number): Expression[] {
  let origin = columnOf;
  const conditions: Expression[] = [];
  for (const step of steps) {
    const before = origin;
    if (step.kind === "filter") {
      conditions.push(substitute(step.condition, (index, type) => columnAt(before(index), type)));
    } else {
      const origins = step.expressions.map((expression) =>
        expression.kind === "column" ? before(expression.index) : NO_DIMENSION,
      );
      origin = (column) => origins[column];
    }
  }
  return conditions;
}
