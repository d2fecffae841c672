import { entryOf, inGroups } from "../../shared/base/collections.ts";
import { takeNumbers } from "../../shared/data/columns/column.ts";
import { decodeTable, encodeTable } from "../../shared/data/columns/encoding.ts";
import { concatRows, pickRows, rowsThat } from "../../shared/data/columns/rows.ts";
import { bytesPerRow, concatTables, coordinatesOf, type Table, takeRows } from "../../shared/data/columns/table.ts";
import { boxAround, overlaps } from "../../shared/data/geometry/box.ts";
import { type Chunk, NO_NODE } from "../catalog/index.ts";
import { type ChunkSet, rowBytesOf, sizedRefOf, stepBytesIn, type Transaction } from "../storage/index.ts";
import { type StoredRows, takeStored } from "./round/delta.ts";

export interface FoundRows extends StoredRows {
  /** For each row, the number of the probe that it equals. */
  readonly probes: Int32Array;
}

type Reply = Omit<FoundRows, "chunks">;

/** Some probes that fall in one chunk, and what each takes in a request and its reply. */
interface Probed {
  readonly chunk: Chunk;
  readonly rows: Int32Array;
  readonly bytesEach: number;
}

/**
 * Asks the chunks' homes for the rows that equal some distinct probes: in their dimensions, and then in the array's
 * columns `compared`. Finds one row for each probe, or as many as `wanted` says. Undefined if it finds none.
 */
export async function findRows(
  transaction: Transaction,
  chunks: ChunkSet,
  probes: Table,
  compared: readonly number[],
  wanted: Int32Array = new Int32Array(probes.length).fill(1),
): Promise<FoundRows | undefined> {
  const coordinates = coordinatesOf(probes, chunks.runOrder.rank);
  const byNode = new Map<number, Probed[]>();
  const [stepBytes, probeBytes] = [stepBytesIn(transaction.snapshot), bytesPerRow(probes)];
  for (const [id, rows] of transaction.snapshot.routerOf(chunks).route(coordinates)) {
    const chunk = chunks.find(id);
    if (!chunk || !overlaps(chunk.bounds, boxAround(coordinates, rows))) continue;
    const bytesEach = probeBytes + rowBytesOf(chunk);
    const most = Math.ceil(stepBytes / bytesEach);
    for (let from = 0; from < rows.length; from += most)
      entryOf(byNode, chunk.home, () => []).push({ chunk, rows: rows.subarray(from, from + most), bytesEach });
  }

  const ask = async (node: number, own: readonly Probed[]): Promise<Reply | undefined> => {
    const sent = concatRows(own.map(({ rows }) => rows));
    transaction.profile.ledger.expected[node].lookup += sent.length;
    transaction.profile.ledger.expectTransfer(NO_NODE, node, sent.length * (8 * probes.columns.length + 4));
    const reply = await transaction.job.call(node, "lookup", {
      runOrder: chunks.runOrder,
      width: chunks.width,
      chunks: own.map(({ chunk, rows }) => ({ chunk: sizedRefOf(chunk), probes: rows.length })),
      probes: encodeTable(takeRows(probes, sent)),
      compared,
      wanted: pickRows(wanted, sent),
    });
    return reply.rows && { table: decodeTable(reply.rows), probes: pickRows(sent, reply.probes), places: reply.places };
  };
  const lookups = [...byNode].map(async ([node, own]) => {
    const replies: (Reply | undefined)[] = [];
    for (const group of inGroups(own, stepBytes, ({ rows, bytesEach }) => rows.length * bytesEach))
      replies.push(await ask(node, group));
    return replies;
  });
  const parts = (await Promise.all(lookups)).flat().filter((part) => part !== undefined);
  if (parts.length === 0) return undefined;
  const chunkOfProbe = new Float64Array(probes.length);
  for (const { chunk, rows } of [...byNode.values()].flat())
    for (let i = 0; i < rows.length; i++) chunkOfProbe[rows[i]] = chunk.id;
  const found = concatRows(parts.map((part) => part.probes));
  return {
    table: concatTables(parts.map((part) => part.table)),
    chunks: takeNumbers(chunkOfProbe, found),
    places: concatRows(parts.map((part) => part.places)),
    probes: found,
  };
}

/** The found rows whose probes `keep` accepts, or undefined if that is none. */
export function someOf(found: FoundRows | undefined, keep: (probe: number) => boolean): StoredRows | undefined {
  if (!found) return undefined;
  const rows = rowsThat(found.probes.length, (row) => keep(found.probes[row]));
  if (rows.length === found.probes.length) return found;
  return rows.length > 0 ? takeStored(found, rows) : undefined;
}
