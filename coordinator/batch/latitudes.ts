import { numbersOf } from "../../shared/columns/table.ts";
import type { JoinSpec } from "../../shared/plan/view-spec.ts";
import { Neighbourhood } from "../../shared/shapes/neighbourhood.ts";
import type { Side } from "../../shared/shapes/shape.ts";
import type { ArrayEntry } from "../catalog/model.ts";
import type { LiveView } from "../views/live-view.ts";
import type { Rejects } from "./rejects.ts";
import { Op, type Slice } from "./slice.ts";

export const NOT_A_LATITUDE = "is outside -90..90, and a SPHERE reads it as a latitude";

/** The dimensions of one side that the join's spheres read as latitudes. */
export function latitudesOf(join: JoinSpec, side: Side): number[] {
  return new Neighbourhood(join.factors).axes.flatMap((axis) => axis.longitude?.latitude[side] ?? []);
}

/** Rejects the rows that one of `views` would find beyond a pole. */
export function checkLatitudes(
  { table, ops, originOf }: Slice,
  array: ArrayEntry,
  views: readonly LiveView[],
  rejects: Rejects,
): void {
  const dimensions = views.flatMap(({ spec, inputs }) =>
    ([0, 1] as const).flatMap((side) => (inputs[side].array === array.id ? latitudesOf(spec.join, side) : [])),
  );
  for (const dimension of new Set(dimensions)) {
    const values = numbersOf(table, dimension);
    for (let row = 0; row < values.length; row++) {
      if (Math.abs(values[row]) <= 90 || ops[row] === Op.DELETE || ops[row] === Op.SKIP) continue;
      rejects.add(originOf(row), {
        column: array.schema.dimensions[dimension].name,
        value: String(values[row]),
        reason: NOT_A_LATITUDE,
      });
      ops[row] = Op.SKIP;
    }
  }
}
