/**
 * A view's changes, worked out once for all its followers, and kept until the slowest has read them: a little in memory,
 * and the rest in the spool. The entries are a chain, so those that no cursor can reach are garbage.
 *
 *     a slow cursor           a fast cursor, and the tail
 *     ▼                       ▼
 *     mark 7 ─▶ rows ─▶ rows ─▶ mark 8
 */

import { sumOf } from "../../../shared/base/collections.ts";
import { ArrayViewError } from "../../../shared/base/errors.ts";
import type { RecordPlace } from "../../../shared/base/files/record-file.ts";
import { LIMITS } from "../../../shared/base/limits.ts";
import { decodeTable, encodeTable } from "../../../shared/data/columns/encoding.ts";
import { bytesOf, type Table } from "../../../shared/data/columns/table.ts";
import type { Field } from "../../../shared/data/types.ts";
import { inMegabytes } from "../../../shared/wire/protocol/memory.ts";
import type { Sign } from "../../../shared/wire/protocol/messages.ts";
import { countAfter, type ViewDefinition } from "../../catalog/index.ts";
import type { Database, SpoolFile } from "../../storage/index.ts";
import { ChangeSource, type ViewEvent } from "./change-source.ts";
import { arraysUnder } from "./sources.ts";

const BYTES_IN_MEMORY = 4 * 2 ** 20;
const FILE_BYTES = 32 * 2 ** 20;
/** An entry counts as at least this large, which bounds their number. */
const ENTRY_BYTES = 1024;
/** A follower would rather begin a log of its own than wait for more earlier batches than this. */
const MOST_SKIPPED_BATCHES = 64;

interface Entry {
  readonly event: ViewEvent | { version: number; diff: Sign; spooled: SpoolFile; place: RecordPlace };
  readonly fields: readonly Field[];
  /** The size of all entries up to its end. */
  readonly end: number;
  next?: Entry;
}

/** A follower's place: the last entry that it has read. */
export interface Cursor {
  entry: Entry;
  /** Set once it has been cut off. */
  failure?: unknown;
}

export class ChangeLog {
  /** Set once no more entries will come. */
  private failure?: { readonly error: unknown };
  /** Set from when it waits for its followers until it holds the history again. */
  private isParked = false;
  private tail: Entry;
  private readonly cursors = new Set<Cursor>();
  /** Oldest first, each with the `end` of its last entry. */
  private readonly files = new Map<SpoolFile, number>();
  private readonly source: ChangeSource;
  private readonly waiters: (() => void)[] = [];

  /** It ends when its last cursor leaves. */
  constructor(
    private readonly database: Database,
    readonly view: ViewDefinition,
    since: number,
  ) {
    this.tail = { event: { version: since, commit: true }, fields: [], end: 0 };
    this.source = new ChangeSource(database, view);
    this.fill(since).catch((error) => this.end(error));
  }

  get hasEnded(): boolean {
    return this.failure !== undefined;
  }

  /** Whether a cursor that joins now soon gets the changes after `version`. It may first get a few earlier ones. */
  covers(version: number): boolean {
    const { version: reached } = this.tail.event;
    if (this.hasEnded || this.isParked || reached > version) return false;
    const arrays = arraysUnder(this.view, this.database.context.catalog);
    const skipped = sumOf(arrays, ({ history }) => countAfter(history, reached) - countAfter(history, version));
    return skipped <= MOST_SKIPPED_BATCHES;
  }

  join(): Cursor {
    const cursor = { entry: this.tail };
    this.cursors.add(cursor);
    return cursor;
  }

  /** The cursor's next read fails with `reason`. */
  leave(cursor: Cursor, reason?: unknown): void {
    if (!this.cursors.delete(cursor)) return;
    // It lets go of the entries that it has not read.
    Object.assign(cursor, { entry: { ...cursor.entry, next: undefined }, failure: reason });
    if (this.cursors.size === 0) this.end(reason);
    this.tidy();
  }

  async next(cursor: Cursor): Promise<{ event: ViewEvent; fields: readonly Field[] }> {
    while (!cursor.entry.next) {
      if (!this.cursors.has(cursor)) throw cursor.failure;
      if (this.failure) throw this.failure.error;
      await this.changed();
    }
    const entry = cursor.entry.next;
    const { event: kept, fields } = entry;
    const event =
      "place" in kept
        ? { version: kept.version, diff: kept.diff, table: decodeTable(await kept.spooled.file.read(kept.place)) }
        : kept;
    if (this.cursors.has(cursor)) cursor.entry = entry;
    this.tidy();
    return { event, fields };
  }

  private async fill(since: number): Promise<void> {
    for await (const event of this.source.eventsAfter(since)) {
      await this.makeRoom();
      if (this.hasEnded) return;
      await this.append(event);
      if ("commit" in event) this.isParked = false;
    }
  }

  /** Waits for as long as all the followers are too far behind, and then cuts off those that still are. */
  private async makeRoom(): Promise<void> {
    const behind = (): Cursor[] =>
      [...this.cursors].filter(({ entry }) => this.tail.end - entry.end > LIMITS.backlogBytes);
    while (!this.hasEnded && behind().length === this.cursors.size) {
      this.isParked = true;
      this.source.letGo();
      await this.changed();
    }
    const message = `the follower is over ${inMegabytes(LIMITS.backlogBytes)} behind the others; resume from its last version`;
    for (const cursor of behind()) this.leave(cursor, new ArrayViewError("unavailable", message));
  }

  private async append(given: ViewEvent): Promise<void> {
    const end = this.tail.end + ENTRY_BYTES + ("table" in given ? bytesOf(given.table) : 0);
    const isForDisk = "table" in given && end - this.readByAll > BYTES_IN_MEMORY;
    const event = isForDisk ? await this.spool(given, end) : given;
    this.tail = this.tail.next = { event, fields: this.source.fields, end };
    this.tidy();
  }

  /** If the disk fails, the event stays in memory, and only the followers that are too far behind for that fail. */
  private async spool(event: Extract<ViewEvent, { table: Table }>, end: number): Promise<Entry["event"]> {
    try {
      const latest = [...this.files.keys()].at(-1);
      const spooled = latest && latest.file.size < FILE_BYTES ? latest : await this.database.spool.open();
      this.files.set(spooled, end);
      const [place] = await spooled.file.append([encodeTable(event.table)]);
      return { version: event.version, diff: event.diff, spooled, place };
    } catch (error) {
      for (const cursor of this.cursors)
        if (this.tail.end - cursor.entry.end > BYTES_IN_MEMORY) this.leave(cursor, error);
      return event;
    }
  }

  private get readByAll(): number {
    return Math.min(...[...this.cursors].map(({ entry }) => entry.end));
  }

  private end(error: unknown): void {
    this.failure ??= { error };
    this.source.close();
    this.tidy();
  }

  /** Removes the files that all have read, and wakes whoever waits. */
  private tidy(): void {
    for (const [spooled, end] of this.files)
      if (end <= this.readByAll && this.files.delete(spooled)) spooled.remove().catch(() => undefined);
    for (const wake of this.waiters.splice(0)) wake();
  }

  private changed(): Promise<void> {
    return new Promise((resolve) => this.waiters.push(resolve));
  }
}
