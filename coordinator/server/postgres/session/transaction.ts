/**
 * What a client's transaction holds: one version to read, and the rows that it has inserted into one array. The cluster
 * hears of those only at the commit, as an ordinary batch, so a rollback has nothing to undo.
 */
import { fieldsOf, foldName } from "../../../../shared/data/schema.ts";
import type { SourceBlock } from "../../../../shared/data/source.ts";
import { SQL_SPELLING } from "../../../../shared/data/values/spelling.ts";
import type { BatchMode, BatchResult } from "../../../../shared/wire/protocol/api.ts";
import type { ArrayEntry } from "../../../catalog/index.ts";
import { type BatchOptions, PendingBatch, type TextRows } from "../../../ingest/index.ts";
import type { Caller, OpenTransaction, Reader } from "../../../storage/index.ts";
import type { Coordinator } from "../../coordinator.ts";
import { refuse } from "../errors.ts";

/** Nothing that later versions replace is freed meanwhile, and a notebook may leave its transaction open for days. */
const VERSION_KEPT_MS = 3_600_000;

export function needsAutocommit(what: string): never {
  return refuse("unsupported", `${what} cannot be part of a transaction; commit first, and run it with autocommit on`);
}

/** It is listed for the doctor until `close` is called. */
export class ClientTransaction implements OpenTransaction {
  private version?: { readonly reader: Reader; readonly dateMs: number; readonly stopTimer: () => void };
  private pending?: PendingBatch;
  private addedDateMs = 0;

  constructor(
    private readonly coordinator: Coordinator,
    readonly client: string,
  ) {
    coordinator.database.requests.clientTransactions.add(this);
  }

  get read(): OpenTransaction["read"] {
    const { version } = this;
    return version?.reader.transaction.job.isAlive
      ? { version: version.reader.version, dateMs: version.dateMs }
      : undefined;
  }

  get held(): OpenTransaction["held"] {
    return this.pending && { array: this.pending.array.name ?? "", dateMs: this.addedDateMs };
  }

  get holdsRows(): boolean {
    return this.pending !== undefined;
  }

  /** The reader that keeps its version, which is the latest at the first call. */
  async reader(): Promise<Reader> {
    const { database, catalog } = this.coordinator;
    const known = this.version?.reader;
    // A version that was let go can be had again while it is still the latest.
    if (known && (known.transaction.job.isAlive || known.version !== catalog.version)) return known;
    const reader = await database.read((opened) => opened);
    if (known && known.version !== reader.version) {
      reader.close();
      return known;
    }
    this.releaseVersion();
    const { clock } = database.context;
    this.version = { reader, dateMs: clock.dateMs(), stopTimer: clock.after(VERSION_KEPT_MS, reader.close) };
    return reader;
  }

  /** Fails if reading these names would miss the rows that it holds. */
  checkRead(names: readonly string[]): void {
    if (!this.pending) return;
    const { array } = this.pending;
    const { catalog } = this.version?.reader ?? this.coordinator;
    const read = catalog.namesUnder(names);
    if ([array, ...catalog.viewsOn(array.id)].some(({ name = "" }) => read.has(foldName(name))))
      needsAutocommit(`after an insert into ${array.name}, a read of it or of its views`);
  }

  /** Whether such rows can join those that it holds. */
  takes(array: ArrayEntry, mode: BatchMode): boolean {
    return !this.pending || (hasColumnsOf(array, this.pending.array) && this.pending.mode === mode);
  }

  /** Returns the number of rows. */
  async add(
    array: ArrayEntry,
    mode: BatchMode,
    blocks: AsyncIterable<SourceBlock | TextRows>,
    spelling = SQL_SPELLING,
  ): Promise<number> {
    const held = this.pending?.array ?? array;
    if (held.id !== array.id) needsAutocommit(`after an insert into ${held.name}, one into ${array.name}`);
    if ((this.pending?.mode ?? mode) !== mode) needsAutocommit("a second insert with another ON CONFLICT");
    if (!hasColumnsOf(array, held)) refuseAltered(array);
    let rows = 0;
    for await (const block of blocks) {
      const { length } = "texts" in block ? block.texts : block.table;
      if (length === 0) continue;
      this.pending ??= new PendingBatch(this.coordinator.database, array, mode);
      this.pending.array = array;
      this.addedDateMs = this.coordinator.database.context.clock.dateMs();
      await this.pending.add(block, spelling);
      rows += length;
    }
    return rows;
  }

  /** Fails if one of its rows is bad. */
  async checkRows(): Promise<void> {
    await this.pending?.flush();
  }

  /** How far its checked rows reach, which `cutBackTo` can return to. */
  get mark(): number {
    return this.pending?.mark ?? 0;
  }

  cutBackTo(mark: number): void {
    this.pending?.cutBackTo(mark);
    if (mark > 0) return;
    this.pending?.close();
    this.pending = undefined;
  }

  /** Applies its rows, if it has any. It can then be used again, even if that fails. */
  async commit(caller: Caller & Pick<BatchOptions, "id">): Promise<BatchResult | undefined> {
    const { coordinator, pending } = this;
    this.pending = undefined;
    this.rollBack();
    if (!pending) return undefined;
    const { array, mode, isTiny } = pending;
    const name = array.name ?? "";
    try {
      const relation = coordinator.catalog.find(name);
      if (relation?.kind !== "array" || !hasColumnsOf(relation.array, array)) refuseAltered(array);
      return await coordinator.batch(name, pending.blocks(), { ...caller, mode, spelling: SQL_SPELLING, isTiny });
    } finally {
      pending.close();
    }
  }

  rollBack(): void {
    this.cutBackTo(0);
    this.releaseVersion();
  }

  close(): void {
    this.rollBack();
    this.coordinator.database.requests.clientTransactions.delete(this);
  }

  private releaseVersion(): void {
    this.version?.stopTimer();
    this.version?.reader.close();
    this.version = undefined;
  }
}

function refuseAltered({ name }: ArrayEntry): never {
  return refuse(
    "serialization",
    `${name} was altered or dropped during the transaction; nothing was inserted, so run it again`,
  );
}

/** Held rows name their columns, and a batch would ignore one that has gone. */
function hasColumnsOf(now: ArrayEntry, before: ArrayEntry): boolean {
  if (now.schema === before.schema) return now.id === before.id;
  const fields = fieldsOf(now.schema);
  return now.id === before.id && fieldsOf(before.schema).every(({ name }, i) => fields.at(i)?.name === name);
}
