/** Append-only files of checksummed records, which runs, checkpoints and spilled values share. */

export type { ReadRange } from "./segment.ts";
export { BLOCK_BYTES, inBlocks, type PackedBlock, Segments, type Stored } from "./segments.ts";
