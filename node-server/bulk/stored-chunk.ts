import { entryOf, inGroups } from "../../shared/base/collections.ts";
import { must } from "../../shared/base/errors.ts";
import { KeyTable } from "../../shared/data/columns/key-table.ts";
import { concatRows, cutRows, rowsWith } from "../../shared/data/columns/rows.ts";
import { concatTables, firstColumns, type Table, withTrimmedTexts } from "../../shared/data/columns/table.ts";
import { netEffect } from "../../shared/data/net-effect.ts";
import type { ChunkToStore } from "../../shared/wire/protocol/bulk.ts";
import type { Job } from "../jobs/index.ts";
import { equalRows } from "../join/index.ts";
import { chunkOf, type RunStore } from "../storage/index.ts";
import type { Deal } from "./load.ts";

/** A chunk's stored rows, less those that a bulk load removes. Equal identities meet in one chunk, so each is played alone. */
export class StoredChunk {
  /** The most bytes that it may gain. Each row that goes adds to that. */
  room: number;
  /** By run: the place of its first row, and 1 for each row that goes. */
  private readonly going = new Map<number, { readonly start: number; readonly flags: Uint8Array }>();

  constructor(
    readonly asked: ChunkToStore,
    private readonly deal: Deal,
    private readonly runs: RunStore,
    private readonly job: Job,
  ) {
    this.room = asked.room;
  }

  /** Plays rows, of which `identities` has the compared columns, as `netEffect` does. Returns those that stand. */
  async play(identities: Table, ops: Uint8Array, onConflict: Parameters<typeof netEffect>[4]): Promise<Int32Array> {
    const { asked, deal, going } = this;
    const { columns, isUnique } = must(deal.plan.identity, "the identity of a bulk load's rows");
    const distinct = new KeyTable();
    const numbers = distinct.intern(identities);
    const lives = asked.stored
      ? chunkOf(asked.stored.runs.map(await this.runs.load([asked.stored], this.job, columns)))
      : [];
    const found = equalRows(lives, distinct.keys, columns, deal.runOrder, distinct).map(({ live, rows, probes }) => {
      const { id, table, bytes } = live.run;
      const { flags } = entryOf(going, id, () => ({ start: live.start, flags: new Uint8Array(table.length) }));
      return { rows, probes, flags, rowBytes: bytes / table.length };
    });

    const stored = new Int32Array(distinct.size);
    for (const { rows, probes, flags } of found)
      for (let i = 0; i < rows.length; i++) stored[probes[i]] += 1 - flags[rows[i]];
    const { inserted, removals } = netEffect(ops, numbers, stored, isUnique, onConflict);
    for (const { rows, probes, flags, rowBytes } of found) {
      for (let i = 0; i < rows.length; i++) {
        if (flags[rows[i]] === 1 || removals[probes[i]]-- <= 0) continue;
        flags[rows[i]] = 1;
        this.room += rowBytes;
      }
    }
    return inserted;
  }

  /** The rows that go, and their places, `mostRows` at a time. */
  async *removed(mostRows: number): AsyncGenerator<{ table: Table; places: Int32Array }> {
    const { stored } = this.asked;
    const byRun = [...this.going].map(([id, { start, flags }]) => ({ id, start, rows: rowsWith(flags, 1) }));
    const pieces = byRun.flatMap(({ rows, ...run }) =>
      [...cutRows(rows, mostRows)].map((own) => ({ ...run, rows: own })),
    );
    for (const group of inGroups(pieces, mostRows, ({ rows }) => rows.length)) {
      const tables: Table[] = [];
      for (const { id, rows } of group) {
        const table = await this.runs.rowsOf(must(stored, "a chunk with rows"), id, rows, this.job);
        tables.push(withTrimmedTexts(firstColumns(table, this.deal.width)));
      }
      const places = concatRows(group.map(({ start, rows }) => rows.map((row) => start + row)));
      yield { table: concatTables(tables), places };
    }
  }
}
