import { allOf, call, type Expression } from "../../../shared/compute/expressions/expression.ts";
import { valueAt } from "../../../shared/data/columns/column.ts";
import { decodeTable } from "../../../shared/data/columns/encoding.ts";
import { concatTables, type Table } from "../../../shared/data/columns/table.ts";
import type { Stale } from "../../../shared/wire/protocol/messages.ts";
import { type Aggregation, filterFeed } from "../../sql/index.ts";
import type { Transaction } from "../../storage/index.ts";
import { aggregateAgain } from "./aggregate.ts";
import { repairAnchored } from "./anchored.ts";

/** Recomputes the groups that a round has left stale, as by taking their extreme or their nearest match, and no others. */
export async function repairAggregation(
  transaction: Transaction,
  aggregation: Aggregation,
  stale: readonly Stale[],
): Promise<void> {
  if (aggregation.kind === "anchored") return repairAnchored(transaction, aggregation, stale);
  if (stale.length === 0) return;
  const copies = new Set(stale.map(({ copy }) => copy));
  const chunks = transaction.snapshot.viewChunksOf(aggregation.id);
  const isStale = (id: number): boolean => copies.has(chunks.find(id)?.copy ?? 0);
  // The nodes do not know which rows feed a bucket's groups, so the feeds are read again for the stale keys alone.
  const keys = concatTables(stale.flatMap((each) => (each.keys ? [decodeTable(each.keys)] : [])));
  const isWanted = allOf(aggregation.spec.keys.map((key, i) => isAmong(key, keys, i)));
  const feeds = aggregation.feeds.map((feed) => (isWanted ? filterFeed(feed, isWanted) : feed));
  await aggregateAgain(transaction, aggregation, feeds, isStale, true);
}

function isAmong(key: Expression, keys: Table, column: number): Expression {
  const values = new Set(Array.from({ length: keys.length }, (_, row) => valueAt(keys.columns[column], row)));
  const hasNull = values.delete(null);
  const listed: Expression = { kind: "in", args: [key], values: [...values], type: "bool" };
  return hasNull ? { kind: "or", args: [call("IS NULL", [key], "bool"), listed], type: "bool" } : listed;
}
