import { entryOf, groupBy, upTo } from "../../shared/base/collections.ts";
import { must } from "../../shared/base/errors.ts";
import { decodeTable, encodeTable } from "../../shared/data/columns/encoding.ts";
import { concatRows } from "../../shared/data/columns/rows.ts";
import {
  bytesOf,
  coordinatesOf,
  firstColumns,
  sliceRows,
  type Table,
  takeRows,
} from "../../shared/data/columns/table.ts";
import { boxAround } from "../../shared/data/geometry/box.ts";
import { cellsOf, routeRows } from "../../shared/data/geometry/routes.ts";
import { directoryRows } from "../../shared/data/key-directory.ts";
import { identityColumns } from "../../shared/data/schema.ts";
import type { DealRequest, Dealt, Packet, StagedBlock } from "../../shared/wire/protocol/bulk.ts";
import type { Job } from "../jobs/index.ts";
import { type Deal, loadOf } from "./load.ts";

/** Sends a staged block's rows to the homes of their chunks, unsorted, in one packet for each group of chunks. */
export async function dealBlock({ block, kept }: DealRequest, job: Job): Promise<Map<number, Dealt>> {
  const load = loadOf(job);
  const { deal } = load;
  const { plan, schema } = deal;
  const held = must(load.blocks.get(block), "a staged block");
  const { table, origins } = rowsOf(await held.read(job), kept, deal);
  // The array comes after its directory.
  if (plan.into === "array") held.free();

  const coordinates = coordinatesOf(table, schema.dimensions.length);
  const routes = routeRows(plan.routing.roots, deal.cells.find(cellsOf(schema.dimensions, coordinates)), coordinates);
  const dealt = new Map<number, Dealt>();
  const byHome = new Map<number, Packet[]>();
  const byGroup = [...groupBy(routes, ([chunk]) => must(deal.groupOfChunk.get(chunk), "a chunk's group"))];
  // One pass puts a whole column in order while it is in the processor's cache.
  const order = concatRows(byGroup.flatMap(([, own]) => own.map(([, rows]) => rows)));
  const ordered = takeRows({ columns: [...table.columns, ...(origins?.columns ?? [])], length: table.length }, order);
  let end = 0;
  for (const [group, own] of byGroup) {
    const start = end;
    for (const [chunk, { length }] of own) {
      const part = sliceRows(firstColumns(ordered, table.columns.length), end, end + length);
      end += length;
      const bounds = boxAround(coordinatesOf(part, coordinates.length));
      dealt.set(chunk, { bytes: bytesOf(part), bounds });
    }
    const counts = new Map(own.map(([chunk, { length }]) => [chunk, length]));
    const packet = { group, block, counts, rows: encodeTable(sliceRows(ordered, start, end)) };
    entryOf(byHome, plan.groups[group].home, () => []).push(packet);
    if (job.turnIsOver) await job.pause();
  }
  for (const packet of byHome.get(job.self) ?? []) load.keepPacket(packet);
  byHome.delete(job.self);
  await Promise.all([...byHome].map(([home, packets]) => job.call(home, "takeDealt", packets)));
  await job.makeRoom();
  return dealt;
}

/** The rows to deal, with their origins if their identities are to be checked. */
function rowsOf(
  block: StagedBlock,
  kept: Int32Array | undefined,
  { plan, identity }: Deal,
): { table: Table; origins?: Table } {
  const origins = block.origins && identity ? decodeTable(block.origins) : undefined;
  if (plan.into === "directory") {
    const read = [...upTo(plan.schema.dimensions.length), ...identityColumns(plan.schema)];
    return { table: directoryRows(plan.schema, decodeTable(block.rows, read)), origins };
  }
  const table = decodeTable(block.rows);
  return kept ? { table: takeRows(table, kept) } : { table, origins };
}
