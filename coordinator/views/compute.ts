import { decodeTable } from "../../shared/columns/from-arrow.ts";
import { numbersOf } from "../../shared/columns/table.ts";
import { fail } from "../../shared/errors.ts";
import { call, columnAt, literal } from "../../shared/expressions/expression.ts";
import type { Step } from "../../shared/plan/steps.ts";
import { latitudesOf, NOT_A_LATITUDE } from "../batch/latitudes.ts";
import { ChunkSet } from "../chunks/chunk-set.ts";
import { noGarbage } from "../cluster/garbage.ts";
import { buildView } from "../maintenance/build.ts";
import type { Session } from "../maintenance/round.ts";
import { arrayItinerary, scan } from "../query/scan.ts";
import type { JoinAggregate } from "../sql/join-aggregate.ts";
import type { LiveView } from "./live-view.ts";
import { ViewChunks } from "./view-chunks.ts";

/** A view over the arrays as they are now, with no chunks yet. Those that a reader's job gives it end with that job. */
export function temporaryView({ spec, arrays }: JoinAggregate, id: number): LiveView {
  const left = new ChunkSet(arrays[0]);
  return {
    id,
    name: "the join",
    spec,
    inputs: [left, arrays[1] === arrays[0] ? left : new ChunkSet(arrays[1])],
    chunks: new ViewChunks(new Map(), noGarbage()),
  };
}

/** Computes a view for the first time. The rows that are there were not checked against its shapes when they came. */
export async function computeView(view: LiveView, session: Session): Promise<void> {
  for (const side of [0, 1] as const) {
    for (const dimension of latitudesOf(view.spec.join, side))
      await checkStoredLatitudes(view.inputs[side], dimension, session);
  }
  await buildView(view, session);
}

async function checkStoredLatitudes(chunks: ChunkSet, dimension: number, { job }: Session): Promise<void> {
  const latitude = columnAt(dimension, "double");
  const beyond = [
    call("<", [latitude, literal(-90, "double")], "bool"),
    call(">", [latitude, literal(90, "double")], "bool"),
  ];
  const steps: Step[] = [{ kind: "filter", condition: { kind: "or", args: beyond, type: "bool" } }];
  const end = { kind: "rows", width: dimension + 1, order: [], limit: 1 } as const;
  for await (const { rows } of scan(job, arrayItinerary(chunks.all(), steps), steps, end)) {
    if (rows)
      fail(
        "bad_input",
        `column ${chunks.schema.dimensions[dimension].name}: ${numbersOf(decodeTable(rows), dimension)[0]} ${NOT_A_LATITUDE}`,
      );
  }
}
