import { fail } from "../../../shared/base/errors.ts";
import { call, columnAt, literal } from "../../../shared/compute/expressions/expression.ts";
import { Neighbourhood } from "../../../shared/compute/shapes/neighbourhood.ts";
import { NOT_A_LATITUDE } from "../../../shared/compute/shapes/sphere.ts";
import { numbersOf, type Table } from "../../../shared/data/columns/table.ts";
import type { HeldChange } from "../../../shared/wire/protocol/messages.ts";
import { feedWhere, readFeed } from "../../execution/index.ts";
import { type Join, joinsIn, type Stage } from "../../sql/index.ts";
import type { ChunkSet, Transaction } from "../../storage/index.ts";

/** Fails if one of `stages` would find some of the rows that a materialisation gains beyond a pole. */
export function checkMaterialisationLatitudes(rows: Table, chunks: ChunkSet, stages: readonly Stage[]): void {
  for (const stage of stages) {
    for (const dimension of latitudesOf(chunks.array, joinsIn(stage)))
      refuseBeyondPole(numbersOf(rows, dimension), chunks, dimension, `in ${stage.owner}: `);
  }
}

/** The rows of a bulk load were checked as they arrived, but not for a view that was made meanwhile. */
export function checkHeldLatitudes(changes: readonly HeldChange[], chunks: ChunkSet, stages: readonly Stage[]): void {
  for (const dimension of latitudesOf(chunks.array, stages.flatMap(joinsIn))) {
    const ends = changes.flatMap(({ run, bounds: { low, high } }) =>
      run.rows > 0 ? [low[dimension], high[dimension]] : [],
    );
    refuseBeyondPole(Float64Array.from(ends), chunks, dimension, "");
  }
}

/** Fails if `join` would find a row that is there already beyond a pole. */
export async function checkStoredLatitudes(transaction: Transaction, join: Join): Promise<void> {
  for (const array of new Set(join.arrays)) {
    const chunks = transaction.snapshot.chunksOf(array);
    for (const dimension of latitudesOf(array, [join])) {
      const beyond = (operator: string, pole: number) =>
        call(operator, [columnAt(dimension, "double"), literal(pole, "double")], "bool");
      const condition = { kind: "or", args: [beyond("<", -90), beyond(">", 90)], type: "bool" } as const;
      const feed = feedWhere(chunks, condition);
      for await (const rows of readFeed(transaction, feed, dimension + 1, undefined, { order: [], limit: 1 }))
        refuseBeyondPole(numbersOf(rows, dimension), chunks, dimension, "");
    }
  }
}

function refuseBeyondPole(values: Float64Array, { schema }: ChunkSet, dimension: number, where: string): void {
  const beyond = values.find((value) => Math.abs(value) > 90);
  if (beyond !== undefined)
    fail("bad_input", `${where}column ${schema.dimensions[dimension].name}: ${beyond} ${NOT_A_LATITUDE}`);
}

/** The dimensions of an array that the joins' spheres read as latitudes. */
export function latitudesOf(array: number, joins: readonly Join[]): Set<number> {
  const latitudes = new Set<number>();
  for (const { spec, arrays } of joins.filter((join) => join.arrays.includes(array)))
    for (const { longitude } of new Neighbourhood(spec.factors).axes)
      for (const [side, dimension] of longitude?.latitude.entries() ?? [])
        if (arrays[side] === array) latitudes.add(dimension);
  return latitudes;
}
