import { groupBy, sumOf, upTo } from "../../shared/base/collections.ts";
import { fail, must } from "../../shared/base/errors.ts";
import { briefly } from "../../shared/base/workspace.ts";
import { counting, kindOf, numberColumn } from "../../shared/data/columns/column.ts";
import { unpackTable } from "../../shared/data/columns/encoding.ts";
import { concatRows, rowsThat } from "../../shared/data/columns/rows.ts";
import { NOT_FOUND } from "../../shared/data/columns/slots.ts";
import {
  concatTables,
  coordinatesOf,
  numbersOf,
  sliceRows,
  type Table,
  takeRows,
  withNullColumns,
} from "../../shared/data/columns/table.ts";
import { cellsOf, routeRows } from "../../shared/data/geometry/routes.ts";
import { directoryRows } from "../../shared/data/key-directory.ts";
import { Op } from "../../shared/data/net-effect.ts";
import { fieldsOf, identityColumns } from "../../shared/data/schema.ts";
import {
  type ChunkedRows,
  type DealRequest,
  type Packet,
  type StagedRows,
  Tag,
} from "../../shared/wire/protocol/bulk.ts";
import type { Job } from "../jobs/index.ts";
import { chunkedRows } from "./chunked-rows.ts";
import { type Deal, loadOf } from "./load.ts";

/** Sends a staged block's rows to the homes of their chunks, unsorted. Returns what each chunk got. */
export async function dealBlock(request: DealRequest, job: Job): Promise<ChunkedRows["chunks"]> {
  const load = loadOf(job);
  const { deal } = load;
  const staged: StagedRows[] = [];
  for (const held of must(deal.staging.blocks.get(request.block), "a staged block")) staged.push(await held.read(job));
  // The array comes after its directory.
  if (deal.plan.into === "array") deal.staging.freeStaged(request.block);
  staged.sort((a, b) => a.start - b.start);

  const packets = briefly(() => packetsOf(staged, request, deal));
  const byHome = groupBy(packets, ({ group }) => deal.plan.groups[group].home);
  for (const packet of byHome.get(job.self) ?? []) load.keepPacket(packet);
  byHome.delete(job.self);
  await Promise.all([...byHome].map(([home, own]) => job.call(home, "takeDealt", own)));
  await job.makeRoom();
  return new Map(packets.flatMap(({ chunks }) => [...chunks]));
}

/** One for each group of chunks that gets rows. */
function packetsOf(staged: readonly StagedRows[], { block, kept }: DealRequest, deal: Deal): Packet[] {
  const all = rowsOf(staged, deal);
  const [table, routes] = routed(kept ? takeRows(all, kept) : all, deal);
  const byGroup = [...groupBy(routes, ([chunk]) => must(deal.groupOfChunk.get(chunk), "a chunk's group"))];
  // One pass puts a whole column in order while it is in the processor's cache.
  const ordered = takeRows(table, concatRows(byGroup.flatMap(([, own]) => own.map(([, rows]) => rows))));
  let end = 0;
  return byGroup.map(([group, own]) => {
    const rows = sliceRows(ordered, end, (end += sumOf(own, ([, { length }]) => length)));
    return { group, block, ...chunkedRows(rows, deal.width, own) };
  });
}

/** The rows to deal, with their tags if their identities are to be checked. */
function rowsOf(staged: readonly StagedRows[], { plan: { into, schema, identity } }: Deal): Table {
  const read = into === "directory" ? [...upTo(schema.dimensions.length), ...identityColumns(schema)] : undefined;
  // The array may have gained columns since the rows were staged.
  const kinds = fieldsOf(schema).map(({ type }) => kindOf(type));
  const parts = staged.map(({ rows }) => withNullColumns(unpackTable(rows, read), kinds));
  const table = concatTables(read ? parts.map((part) => directoryRows(schema, part)) : parts);
  if (!identity) return table;
  const { columns, length } = concatTables(staged.map(({ tags }) => unpackTable(must(tags, "the rows' tags"))));
  return { columns: [...table.columns, numberColumn(counting(staged[0].start, length)), ...columns], length };
}

/** Some rows, and which of them go to each chunk. It leaves out deletes that lie in no cell, and so find nothing. */
function routed(table: Table, deal: Deal): [Table, Map<number, Int32Array>] {
  const { dimensions } = deal.schema;
  const coordinates = coordinatesOf(table, dimensions.length);
  const cells = deal.cells.find(cellsOf(dimensions, coordinates));
  if (!cells.includes(NOT_FOUND)) return [table, routeRows(deal.plan.routing.roots, cells, coordinates)];
  const isKnown = (row: number): boolean => cells[row] !== NOT_FOUND;
  const ops = deal.plan.identity && numbersOf(table, deal.width + Tag.OP);
  if (cells.some((_, row) => !isKnown(row) && ops?.[row] !== Op.DELETE))
    fail("internal", "a staged row lies in no cell");
  return routed(takeRows(table, rowsThat(table.length, isKnown)), deal);
}
