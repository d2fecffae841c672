import type { Table } from "../../../shared/data/columns/table.ts";
import type { Field } from "../../../shared/data/types.ts";
import type { BatchResult, QueryStats } from "../../../shared/wire/protocol/api.ts";
import type { Transaction } from "../transaction/transaction.ts";

/** A statement's result. A query's rows are computed as they are read, and its version is kept until `close`. */
export interface Answer {
  readonly version: number;
  readonly fields: readonly Field[];
  readonly tables: AsyncIterable<Table>;
  /** For a statement that is not a query. */
  readonly message?: string;
  readonly batch?: BatchResult;
  readonly notices: readonly string[];
  /** The transaction in which it read, if it did. */
  readonly reading?: Transaction;
  /** Complete once the rows have been read. */
  stats(): QueryStats;
  close(): void;
  /** For a query that was interrupted: its answer at the latest version. */
  again?(): Promise<Answer>;
}

/** What a statement that returns no rows did. */
export interface Outcome {
  readonly version: number;
  readonly message: string;
}
