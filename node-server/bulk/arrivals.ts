import { entryOf, sumOf } from "../../shared/base/collections.ts";
import { briefly } from "../../shared/base/workspace.ts";
import { decodeTable } from "../../shared/data/columns/encoding.ts";
import { hasRepeats } from "../../shared/data/columns/repeats.ts";
import { allRows, concatRows } from "../../shared/data/columns/rows.ts";
import { concatTables, pickColumns, type Table, takeRows } from "../../shared/data/columns/table.ts";
import { fieldsOf } from "../../shared/data/schema.ts";
import type { ChunkedRows, ChunkToStore, Conflicts } from "../../shared/wire/protocol/bulk.ts";
import type { Job } from "../jobs/index.ts";
import type { RunStore } from "../storage/index.ts";
import { chunkedRows } from "./chunked-rows.ts";
import { conflictsOf, FREE, findTaken } from "./conflicts.ts";
import type { Deal } from "./load.ts";

/**
 * The rows that were dealt to some chunks, still packed, in the order of the batch. They are sifted whenever they have
 * grown by much, so rows whose identities are taken need no room, however many they are.
 */
export class Arrivals {
  readonly conflicts: Conflicts[] = [];
  /** The number of the array's columns. Any origins follow them. */
  readonly width: number;
  private parts: ChunkedRows[] = [];
  private unsiftedBytes = 0;
  private readonly chunks: ReadonlyMap<number, ChunkToStore>;

  constructor(
    chunks: readonly ChunkToStore[],
    private readonly deal: Deal,
    private readonly runs: RunStore,
    private readonly job: Job,
  ) {
    this.chunks = new Map(chunks.map((chunk) => [chunk.id, chunk]));
    this.width = fieldsOf(deal.schema).length;
  }

  get needsSifting(): boolean {
    return this.unsiftedBytes > this.job.budget.wholeBytes / 2;
  }

  /** Keeps the rows of its own chunks. */
  add(given: ChunkedRows): void {
    const own = [...given.chunks].filter(([chunk]) => this.chunks.has(chunk));
    if (own.length === 0) return;
    const isWanted = ([chunk]: [number, Int32Array]): boolean => this.chunks.has(chunk);
    const isWhole = own.length === given.chunks.size;
    this.parts.push(isWhole ? given : this.packed(decodeTable(given.rows), [...rowsByChunk([given])].filter(isWanted)));
    this.unsiftedBytes += sumOf(own, ([, { bytes }]) => bytes);
  }

  /** The places of each chunk's rows among all. A chunk that has none is not listed. */
  get rowsByChunk(): Map<number, Int32Array> {
    return rowsByChunk(this.parts);
  }

  /** What each chunk's rows take unpacked. */
  get bytesByChunk(): Map<number, number> {
    const totals = new Map<number, number>();
    for (const { chunks } of this.parts)
      for (const [chunk, { bytes }] of chunks) totals.set(chunk, (totals.get(chunk) ?? 0) + bytes);
    return totals;
  }

  /** Unpacks some columns of all the rows. It must have rows. */
  columns(wanted: readonly number[]): Table {
    return concatTables(this.parts.map(({ rows }) => pickColumns(decodeTable(rows, wanted), wanted)));
  }

  /** Drops the rows whose identities are taken. */
  async sift(): Promise<void> {
    const { identity } = this.deal;
    this.unsiftedBytes = 0;
    if (!identity || this.parts.length === 0) return;
    const areAllNew = [...this.chunks.values()].every(({ stored }) => !stored);
    if (areAllNew && !briefly(() => hasRepeats(this.columns(identity)))) return;

    const identities = this.columns(identity);
    const free = this.rowsByChunk;
    let all: Table | undefined;
    for (const [chunk, rows] of free) {
      const own = takeRows(identities, rows);
      const taken = await findTaken(own, identity, this.chunks.get(chunk)?.stored, this.runs, this.job);
      if (!taken) continue;
      all ??= concatTables(this.parts.map((part) => decodeTable(part.rows)));
      this.conflicts.push(conflictsOf(taken, own, takeRows({ ...all, columns: all.columns.slice(this.width) }, rows)));
      free.set(
        chunk,
        rows.filter((_, at) => taken[at] === FREE),
      );
    }
    const filled = [...free].filter(([, rows]) => rows.length > 0);
    if (all) this.parts = filled.length > 0 ? [this.packed(all, filled)] : [];
  }

  private packed(table: Table, routes: readonly [number, Int32Array][]): ChunkedRows {
    return briefly(() => chunkedRows(takeRows(table, concatRows(routes.map(([, rows]) => rows))), this.width, routes));
  }
}

function rowsByChunk(parts: readonly ChunkedRows[]): Map<number, Int32Array> {
  const all = allRows(sumOf(parts, ({ chunks }) => sumOf(chunks.values(), ({ length }) => length)));
  const stretches = new Map<number, Int32Array[]>();
  let end = 0;
  for (const { chunks } of parts)
    for (const [chunk, { length }] of chunks)
      entryOf(stretches, chunk, () => []).push(all.subarray(end, (end += length)));
  return new Map([...stretches].map(([chunk, own]) => [chunk, concatRows(own)]));
}
