import { entryOf, sumOf } from "../../shared/base/collections.ts";
import { must } from "../../shared/base/errors.ts";
import { briefly } from "../../shared/base/workspace.ts";
import { takeNumbers } from "../../shared/data/columns/column.ts";
import { decodeTable, encodeTable } from "../../shared/data/columns/encoding.ts";
import { hasRepeats } from "../../shared/data/columns/repeats.ts";
import { allRows, concatRows, pickRows, RowList, rowsWith } from "../../shared/data/columns/rows.ts";
import { concatTables, numbersOf, pickColumns, type Table, takeRows } from "../../shared/data/columns/table.ts";
import { Op } from "../../shared/data/net-effect.ts";
import { type ChunkedRows, type Conflicts, DESCRIBED_CONFLICTS, Tag } from "../../shared/wire/protocol/bulk.ts";
import type { Job } from "../jobs/index.ts";
import { chunkedRows } from "./chunked-rows.ts";
import type { Deal } from "./load.ts";
import type { StoredChunk } from "./stored-chunk.ts";

/**
 * The rows that were dealt to some chunks, still packed, in the order of the batch. They are sifted whenever they have
 * grown by much, so rows that will not be stored need no room, however many they are.
 */
export class Arrivals {
  readonly conflicts: Conflicts[] = [];
  /** For a directory: the ordinals of the rows that were sifted out. */
  readonly dropped: Float64Array[] = [];
  private parts: ChunkedRows[] = [];
  private unsiftedBytes = 0;

  constructor(
    private readonly chunks: ReadonlyMap<number, StoredChunk>,
    private readonly deal: Deal,
    private readonly job: Job,
  ) {}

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

  /** Applies the rows to the stored ones, and keeps only those that would be stored. It may be called again when more have come. */
  async sift(): Promise<void> {
    const { plan, width } = this.deal;
    const { identity } = plan;
    this.unsiftedBytes = 0;
    if (!identity || this.parts.length === 0) return;
    const ops = briefly(() => new Uint8Array(numbersOf(this.columns([width + Tag.OP]), 0)));
    const onlyAdd = !ops.includes(Op.DELETE) && [...this.chunks.values()].every(({ asked }) => !asked.stored);
    if (onlyAdd && !briefly(() => hasRepeats(this.columns(identity.columns)))) return;

    const identities = this.columns(identity.columns);
    const standing = this.rowsByChunk;
    const isDropped = new Uint8Array(ops.length).fill(1);
    const [conflicting, firsts] = [new RowList(), new RowList()];
    for (const [id, rows] of standing) {
      const ownOps = new Uint8Array(rows.length);
      for (let at = 0; at < rows.length; at++) ownOps[at] = ops[rows[at]];
      const stands = await must(this.chunks.get(id), "a chunk").play(
        takeRows(identities, rows),
        ownOps,
        (at, first = at) => {
          conflicting.push(rows[at]);
          firsts.push(rows[first]);
        },
      );
      standing.set(id, pickRows(rows, stands));
      for (const at of stands) isDropped[rows[at]] = 0;
    }
    if (!isDropped.includes(1)) return;

    const all = concatTables(this.parts.map((part) => decodeTable(part.rows)));
    const tags = { ...all, columns: all.columns.slice(width) };
    if (conflicting.length > 0) this.conflicts.push(conflictsOf(conflicting.rows, firsts.rows, identities, tags));
    if (plan.into === "directory") this.dropped.push(takeNumbers(numbersOf(tags, Tag.ORDINAL), rowsWith(isDropped, 1)));
    const filled = [...standing].filter(([, rows]) => rows.length > 0);
    this.parts = filled.length > 0 ? [this.packed(all, filled)] : [];
  }

  private packed(table: Table, routes: readonly [number, Int32Array][]): ChunkedRows {
    const order = concatRows(routes.map(([, rows]) => rows));
    return briefly(() => chunkedRows(takeRows(table, order), this.deal.width, routes));
  }
}

function conflictsOf(rows: Int32Array, firsts: Int32Array, identities: Table, tags: Table): Conflicts {
  const ordinals = numbersOf(tags, Tag.ORDINAL);
  const earliest = allRows(rows.length)
    .sort((a, b) => ordinals[rows[a]] - ordinals[rows[b]])
    .subarray(0, DESCRIBED_CONFLICTS);
  const described = (table: Table, from: Int32Array): Uint8Array =>
    encodeTable(takeRows(table, pickRows(from, earliest)));
  return {
    count: rows.length,
    identities: described(identities, rows),
    tags: described(tags, rows),
    firsts: described(tags, firsts),
  };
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
