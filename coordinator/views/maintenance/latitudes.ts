import { fail } from "../../../shared/base/errors.ts";
import { call, columnAt, literal } from "../../../shared/compute/expressions/expression.ts";
import { Neighbourhood } from "../../../shared/compute/shapes/neighbourhood.ts";
import { NOT_A_LATITUDE } from "../../../shared/compute/shapes/sphere.ts";
import { decodeTable } from "../../../shared/data/columns/encoding.ts";
import { numbersOf, type Table } from "../../../shared/data/columns/table.ts";
import { scanFeed } from "../../execution/index.ts";
import { feedsOf, type Join, joinsOf, type Stage } from "../../sql/index.ts";
import type { ChunkSet, Transaction } from "../../storage/index.ts";

/** Fails if one of `stages` would find some of the rows that a materialisation gains beyond a pole. */
export function checkMaterialisationLatitudes(rows: Table, chunks: ChunkSet, stages: readonly Stage[]): void {
  for (const stage of stages) {
    for (const dimension of latitudesOf(chunks.array, joinsOf(feedsOf(stage))))
      refuseBeyondPole(rows, chunks, dimension, `in ${stage.owner}: `);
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
      const feed = {
        source: { kind: "array", array, runOrder: chunks.runOrder },
        steps: [{ kind: "filter", condition }],
      } as const;
      for await (const { rows } of scanFeed(transaction, feed, {
        kind: "rows",
        width: dimension + 1,
        order: [],
        limit: 1,
      }))
        if (rows) refuseBeyondPole(decodeTable(rows), chunks, dimension, "");
    }
  }
}

function refuseBeyondPole(rows: Table, { schema }: ChunkSet, dimension: number, where: string): void {
  const beyond = numbersOf(rows, dimension).find((value) => Math.abs(value) > 90);
  if (beyond !== undefined)
    fail("bad_input", `${where}column ${schema.dimensions[dimension].name}: ${beyond} ${NOT_A_LATITUDE}`);
}

/** The dimensions of an array that the joins' spheres read as latitudes. */
export function latitudesOf(array: number, joins: readonly Join[]): Set<number> {
  return new Set(
    joins.flatMap(({ spec, arrays }) =>
      arrays.includes(array)
        ? new Neighbourhood(spec.factors).axes.flatMap(
            (axis) => axis.longitude?.latitude.filter((_, side) => arrays[side] === array) ?? [],
          )
        : [],
    ),
  );
}
