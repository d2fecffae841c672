import { columnAt } from "../../../../shared/compute/expressions/expression.ts";
import type { Table } from "../../../../shared/data/columns/table.ts";
import { chunksNear, feedWhere, readFeed } from "../../../execution/index.ts";
import type { Feed, Join } from "../../../sql/index.ts";
import type { ChunkSet, Transaction } from "../../../storage/index.ts";

/** Components that have led through so many chunks in a row are looked for in all the others at once. */
const MOST_HOPS = 4;

/**
 * All the rows of some components, which are numbered in `column`. Given a row of each piece to start from, it reads the
 * chunks near those, then those near what it has found, and so on.
 */
export async function* rowsOfComponents(
  transaction: Transaction,
  join: Join,
  column: number,
  components: Iterable<number>,
  starts?: Table,
): AsyncGenerator<Table> {
  const chunks = transaction.snapshot.chunksOf(join.arrays[0]);
  const feed = feedOfComponents(chunks, column, components);
  const read = new Set<number>();
  let near = starts && new Set(await chunksNear(transaction, join, starts));
  for (let hop = 1; ; hop++) {
    const due = new Set([...(near ?? Array.from(chunks.all(), ({ id }) => id))].filter((id) => !read.has(id)));
    if (due.size === 0) return;
    for (const id of due) read.add(id);
    near = near && hop < MOST_HOPS ? new Set() : undefined;
    for await (const rows of readFeed(transaction, feed, chunks.width, (id) => due.has(id))) {
      yield rows;
      if (near) for (const id of await chunksNear(transaction, join, rows)) near.add(id);
    }
  }
}

export function feedOfComponents(chunks: ChunkSet, column: number, components: Iterable<number>): Feed {
  return feedWhere(chunks, { kind: "in", args: [columnAt(column, "int64")], values: [...components], type: "bool" });
}
