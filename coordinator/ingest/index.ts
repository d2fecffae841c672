/**
 * All the ways in which rows come in: a batch (`Loader`, `Attempt`), a restore, a change of columns, and
 * the upgrade of an older folder.
 */

export { alterColumn } from "./alter/alter-column.ts";
export { dropColumn, renameColumn } from "./alter/columns.ts";
export { dump } from "./backup/dump.ts";
export { restore } from "./backup/restore.ts";
export { Attempt } from "./batch/batch.ts";
export { Cancellations } from "./batch/cancellations.ts";
export { Loader, NO_RETRIES, type Retries } from "./batch/load.ts";
export { blockOfTexts, PendingBatch, type TextRows } from "./batch/pending-batch.ts";
export { readAhead } from "./batch/read-ahead.ts";
export type { BatchOptions } from "./batch/upload.ts";
export { Assignments } from "./convert/assignments.ts";
export { KEY_IS_TAKEN } from "./convert/conflict.ts";
export { type Blocks, Ingest } from "./convert/ingest.ts";
export { deletionOf, type Slice } from "./convert/slice.ts";
export { createFilledTable } from "./create-table-as.ts";
export { finishUpgrade } from "./upgrade/finish.ts";
export { upgradeInMemory, upgradeOf } from "./upgrade/restate.ts";
