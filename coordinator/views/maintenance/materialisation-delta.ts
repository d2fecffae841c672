import { upTo } from "../../../shared/base/collections.ts";
import { fail } from "../../../shared/base/errors.ts";
import { decodeTable } from "../../../shared/data/columns/encoding.ts";
import { KeyTable } from "../../../shared/data/columns/key-table.ts";
import { countByLabel } from "../../../shared/data/columns/rows.ts";
import {
  bytesPerRow,
  concatTables,
  coordinatesOf,
  type Table,
  tableOfRows,
} from "../../../shared/data/columns/table.ts";
import { fieldsOf } from "../../../shared/data/schema.ts";
import { type Delta, findRows } from "../../execution/index.ts";
import type { StageOf } from "../../sql/index.ts";
import { type ChunkSet, makeRoom, type Transaction } from "../../storage/index.ts";
import { checkMaterialisationLatitudes } from "./latitudes.ts";

/** The rows that a materialisation is to gain and to lose, each if there are any. */
export interface TakenChanges {
  readonly gained?: Table;
  readonly lost?: Table;
  readonly hasMore: boolean;
}

/** Fetches a slice's worth of the changes that the nodes hold for a materialisation. */
export async function takeChanges(
  transaction: Transaction,
  materialisation: StageOf<"materialisation">,
): Promise<TakenChanges> {
  const { job, snapshot } = transaction;
  const rows = Math.ceil(snapshot.settings["batch.slice_rows"] / job.nodeCount);
  const replies = await job.callAll("takeChanges", { materialisation: materialisation.id, rows });
  const [gained, lost] = (["gained", "lost"] as const).map((kind) => {
    const tables = replies.flatMap((reply) => reply[kind] ?? []).map((bytes) => decodeTable(bytes));
    return tables.length > 0 ? concatTables(tables) : undefined;
  });
  transaction.profile.viewRowsUpdated += (gained?.length ?? 0) + (lost?.length ?? 0);
  return { gained, lost, hasMore: replies.some((reply) => reply.hasMore) };
}

/** The delta that adds some rows to a bag of rows, and takes others away. Those are in it, and may lack its last columns. */
export async function deltaOf(
  transaction: Transaction,
  chunks: ChunkSet,
  gained?: Table,
  lost?: Table,
): Promise<Delta> {
  const types = fieldsOf(chunks.schema).map(({ type }) => type);
  const { rank } = chunks.runOrder;
  const inserted = gained ?? tableOfRows(types, []);
  checkMaterialisationLatitudes(inserted, chunks, transaction.snapshot.stages);
  // Splits come first, as they change the places of the rows that the lookups find.
  await makeRoom(transaction, chunks, coordinatesOf(inserted, rank), bytesPerRow(inserted));
  if (!lost) return { chunks, inserted };
  const distinct = new KeyTable();
  const wanted = countByLabel(distinct.intern(lost), distinct.size);
  const removed = await findRows(transaction, chunks, distinct.keys, upTo(lost.columns.length).slice(rank), wanted);
  if (removed?.table.length !== lost.length)
    fail("internal", "a row that a view has lost is not in its materialisation");
  return { chunks, inserted, removed };
}
