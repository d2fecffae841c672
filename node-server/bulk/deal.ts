import { groupBy, sumOf, upTo } from "../../shared/base/collections.ts";
import { must } from "../../shared/base/errors.ts";
import { briefly } from "../../shared/base/workspace.ts";
import { counting, numberColumn } from "../../shared/data/columns/column.ts";
import { unpackTable } from "../../shared/data/columns/encoding.ts";
import { concatRows } from "../../shared/data/columns/rows.ts";
import { concatTables, coordinatesOf, sliceRows, type Table, takeRows } from "../../shared/data/columns/table.ts";
import { cellsOf, routeRows } from "../../shared/data/geometry/routes.ts";
import { directoryRows } from "../../shared/data/key-directory.ts";
import { identityColumns } from "../../shared/data/schema.ts";
import type { DealRequest, Packet, StagedRows } from "../../shared/wire/protocol/bulk.ts";
import type { Job } from "../jobs/index.ts";
import { chunkedRows } from "./chunked-rows.ts";
import { type Deal, loadOf } from "./load.ts";

/** Sends a staged block's rows to the homes of their chunks, unsorted. Returns the bytes that each chunk got. */
export async function dealBlock(request: DealRequest, job: Job): Promise<Map<number, number>> {
  const load = loadOf(job);
  const { deal } = load;
  const staged: StagedRows[] = [];
  for (const held of must(load.blocks.get(request.block), "a staged block")) staged.push(await held.read(job));
  // The array comes after its directory.
  if (deal.plan.into === "array") load.freeStaged(request.block);
  staged.sort((a, b) => a.start - b.start);

  const packets = briefly(() => packetsOf(staged, request, deal));
  const byHome = groupBy(packets, ({ group }) => deal.plan.groups[group].home);
  for (const packet of byHome.get(job.self) ?? []) load.keepPacket(packet);
  byHome.delete(job.self);
  await Promise.all([...byHome].map(([home, own]) => job.call(home, "takeDealt", own)));
  await job.makeRoom();
  return new Map(packets.flatMap(({ chunks }) => [...chunks].map(([chunk, { bytes }]) => [chunk, bytes] as const)));
}

/** One for each group of chunks that gets rows. */
function packetsOf(staged: readonly StagedRows[], { block, kept }: DealRequest, deal: Deal): Packet[] {
  const { plan, schema } = deal;
  const { table, origins } = rowsOf(staged, kept, deal);
  const coordinates = coordinatesOf(table, schema.dimensions.length);
  const routes = routeRows(plan.routing.roots, deal.cells.find(cellsOf(schema.dimensions, coordinates)), coordinates);
  const byGroup = [...groupBy(routes, ([chunk]) => must(deal.groupOfChunk.get(chunk), "a chunk's group"))];
  // One pass puts a whole column in order while it is in the processor's cache.
  const order = concatRows(byGroup.flatMap(([, own]) => own.map(([, rows]) => rows)));
  const ordered = takeRows({ columns: [...table.columns, ...(origins?.columns ?? [])], length: table.length }, order);
  let end = 0;
  return byGroup.map(([group, own]) => {
    const rows = sliceRows(ordered, end, (end += sumOf(own, ([, { length }]) => length)));
    return { group, block, ...chunkedRows(rows, table.columns.length, own) };
  });
}

/** The rows to deal. If their identities are to be checked, each has its ordinal and its origin too. */
function rowsOf(
  staged: readonly StagedRows[],
  kept: Int32Array | undefined,
  { plan: { into, schema }, identity }: Deal,
): { table: Table; origins?: Table } {
  const read = into === "directory" ? [...upTo(schema.dimensions.length), ...identityColumns(schema)] : undefined;
  const parts = staged.map(({ rows }) => unpackTable(rows, read));
  const table = concatTables(read ? parts.map((part) => directoryRows(schema, part)) : parts);
  if (kept) return { table: takeRows(table, kept) };
  if (!identity) return { table };
  const { columns, length } = concatTables(
    staged.map(({ origins }) => unpackTable(must(origins, "the rows' origins"))),
  );
  return { table, origins: { columns: [numberColumn(counting(staged[0].start, length)), ...columns], length } };
}
