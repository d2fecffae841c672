/**
 * Several small batches of one array in one transaction, with one round and one sync. Each makes its own version, and
 * has its own history and result.
 *
 * The views go straight from the version before the group to its last one. That is sound as no two of the batches have
 * a row's identity in common, so their order does not matter, and as no view can fail in a version between.
 * For the same reason no changed row needs a check. A batch that must widen a column goes alone.
 */

import { sumOf } from "../../../shared/base/collections.ts";
import { must } from "../../../shared/base/errors.ts";
import { atOnce } from "../../../shared/base/runtime/stepwise.ts";
import { encodeTables } from "../../../shared/data/columns/encoding.ts";
import { KeyTable, NOT_FOUND } from "../../../shared/data/columns/key-table.ts";
import { rowsByLabel } from "../../../shared/data/columns/rows.ts";
import { bytesOf, concatTables, pickColumns, type Table, takeRows } from "../../../shared/data/columns/table.ts";
import { identityColumns } from "../../../shared/data/schema.ts";
import type { BatchResult } from "../../../shared/wire/protocol/api.ts";
import type { Sign } from "../../../shared/wire/protocol/messages.ts";
import type { ArrayEntry } from "../../catalog/index.ts";
import type { Delta } from "../../execution/index.ts";
import { canFailOnRows } from "../../sql/index.ts";
import { checkCopies, HistoryRecord, seal, type Transaction } from "../../storage/index.ts";
import { applyDeltas } from "../../views/index.ts";
import type { Fault } from "../convert/rejects.ts";
import { type Origin, type Slice, withoutSkipped } from "../convert/slice.ts";
import type { Attempt } from "./batch.ts";
import { rejectUnfitRows } from "./failing-rows.ts";
import { apportioned, reportOf } from "./report.ts";
import { resolve } from "./resolve.ts";

/** A larger batch gains little from company, and would keep the others waiting. */
const MOST_BATCH_ROWS = 4096;
const MOST_GROUP_BYTES = 8 * 2 ** 20;

/** One batch of a group has a bad row, or was cancelled. */
export class MemberFailure extends Error {
  constructor(
    readonly attempt: Attempt,
    cause: unknown,
  ) {
    super("a batch of a group failed", { cause });
  }
}

export function isSmall({ waiting }: Attempt): boolean {
  return (
    waiting !== undefined && !waiting.isFull && !waiting.outgrown?.length && waiting.table.length <= MOST_BATCH_ROWS
  );
}

export class CommitGroup {
  private readonly attempts: Attempt[] = [];
  private readonly identities = new KeyTable();
  /** For each of those: the number of its batch. */
  private readonly owners: number[] = [];
  private bytes = 0;

  private constructor(
    private readonly transaction: Transaction,
    private readonly array: ArrayEntry,
  ) {}

  /** Undefined if the first batch can have no company. */
  static open(transaction: Transaction, first: Attempt): CommitGroup | undefined {
    const array = transaction.context.catalog.arrays.get(first.batch.array.id);
    if (!array || transaction.snapshot.stages.some(canFailOnRows)) return undefined;
    // Followers need the views as they are in each version.
    if (transaction.context.followings.on(array.id).length > 0) return undefined;
    const group = new CommitGroup(transaction, array);
    return group.add(first) === "taken" ? group : undefined;
  }

  /** Takes a small batch along, or says that it must wait for a later group, or go alone. */
  add(attempt: Attempt): "taken" | "later" | "alone" {
    const { array, identities, owners, attempts } = this;
    const { batch, receipt } = attempt;
    if (attempt.isSpent || batch.array.schema !== array.schema || receipt.isRepeatIn(array)) return "alone";
    const { table } = must(attempt.waiting, "a small batch's rows");
    const own = pickColumns(table, identityColumns(array.schema));
    const sharesName = ({ batch: { id, from } }: Attempt): boolean =>
      (id !== undefined && id === batch.id) || (from !== undefined && from.source === batch.from?.source);
    const sharesRow = identities.size > 0 && identities.find(own).some((number) => number !== NOT_FOUND);
    if (this.bytes > MOST_GROUP_BYTES || sharesRow || attempts.some(sharesName)) return "later";
    identities.intern(own);
    while (owners.length < identities.size) owners.push(attempts.length);
    attempts.push(attempt);
    this.bytes += bytesOf(table);
    return "taken";
  }

  /** Returns each batch's result. Until it is sealed, a failure leaves them as they were. */
  async apply(): Promise<BatchResult[]> {
    const { transaction, array, attempts } = this;
    checkCopies(transaction.snapshot);
    const turnMs = transaction.context.clock.now();
    transaction.profile.stopwatch.restartAt(turnMs);
    transaction.profile.largestSlice = Math.max(...attempts.map(rowsIn));
    const history = new HistoryRecord(array, transaction, true);
    const skipped: (() => void)[] = [];
    const deltas = await this.resolve(skipped);
    const [inserted, removed] = [deltas[0].inserted, deltas[0].removed?.table].map((rows) => this.byBatch(rows));
    const [kept] = await Promise.all([
      history.runs ? this.keepHistory(inserted, removed) : [],
      applyDeltas(transaction, deltas),
    ]);
    await seal(transaction);

    for (const attempt of attempts) attempt.isSpent = true;
    for (const reject of skipped) reject();
    const before = transaction.writes.makeVersion({ count: attempts.length }) - attempts.length;
    const entries = attempts.map((_, batch) => ({
      version: before + batch + 1,
      runs: history.runs?.filter((_, i) => kept[i] === batch) ?? [],
      counts: { inserted: inserted.get(batch)?.length ?? 0, deleted: removed.get(batch)?.length ?? 0 },
    }));
    history.commit(entries);
    const report = reportOf(transaction, array);
    const rows = sumOf(attempts, rowsIn);
    let done = 0;
    return attempts.map((attempt, batch) => {
      const part = apportioned(report, done / rows, (done += rowsIn(attempt)) / rows);
      const stepsMs = attempt.receipt.stepsIn(part.stepsMs, turnMs);
      return attempt.receipt.record(transaction, array, entries[batch], { ...part, stepsMs });
    });
  }

  /** The deltas of all the batches as one. The conflicts that are to be `skipped` are only listed. */
  private resolve(skipped: (() => void)[]): Promise<Delta[]> {
    const { transaction, array, attempts } = this;
    const slices = attempts.map((attempt) => {
      const { rejects } = attempt.batch.ingest;
      return withoutSkipped(
        blaming(attempt, () => atOnce(rejectUnfitRows(transaction, array, must(attempt.waiting, "rows"), rejects))),
      );
    });
    const attemptAt = new Map<Origin, Attempt>();
    const all: Slice = {
      table: concatTables(slices.map(({ table }) => table)),
      ops: Buffer.concat(slices.map(({ ops }) => ops)),
      origins: concatTables(slices.map(({ origins }) => origins)),
      originOf(given) {
        let [batch, row] = [0, given];
        for (; row >= slices[batch].table.length; batch++) row -= slices[batch].table.length;
        const origin = slices[batch].originOf(row);
        attemptAt.set(origin, attempts[batch]);
        return origin;
      },
    };
    const add = (origin: Origin, fault: Fault): void => {
      const attempt = must(attemptAt.get(origin), "a row's batch");
      const { rejects } = attempt.batch.ingest;
      if (rejects.skipping) skipped.push(() => rejects.add(origin, fault));
      else blaming(attempt, () => rejects.add(origin, fault));
    };
    return resolve(transaction, array, all, {
      skipping: attempts.some(({ batch }) => batch.ingest.rejects.skipping),
      add,
    });
  }

  /** Some of the group's rows, by the numbers of the batches that have any. */
  private byBatch(all: Table | undefined): Map<number, Table> {
    if (!all) return new Map();
    const numbers = this.identities.find(pickColumns(all, identityColumns(this.array.schema)));
    const owners = numbers.map((number) => this.owners[number]);
    const lists = [...rowsByLabel(owners, this.attempts.length).entries()].filter(([, rows]) => rows.length > 0);
    return new Map(lists.map(([batch, rows]) => [batch, takeRows(all, rows)]));
  }

  /** Has one node keep each batch's rows as runs of history. Returns the number of each run's batch. */
  private async keepHistory(inserted: Map<number, Table>, removed: Map<number, Table>): Promise<number[]> {
    const { job, writes } = this.transaction;
    const home = job.id % job.nodeCount;
    const partsOf = (tables: Map<number, Table>, sign: Sign) =>
      [...tables].map(([batch, table]) => ({ batch, sign, run: job.nextId(), table }));
    const parts = [...partsOf(inserted, 1), ...partsOf(removed, -1)];
    for (const { run, sign, table } of parts) writes.historyRuns.push({ run, home, sign, bytes: bytesOf(table) });
    const runs = parts.map(({ run, table }) => ({ id: run, rows: table.length }));
    if (parts.length > 0)
      await job.call(home, "keepRows", { runs, rows: encodeTables(parts.map(({ table }) => table)) });
    return parts.map(({ batch }) => batch);
  }
}

function rowsIn({ waiting }: Attempt): number {
  return waiting?.table.length ?? 0;
}

function blaming<T>(attempt: Attempt, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw new MemberFailure(attempt, error);
  }
}
