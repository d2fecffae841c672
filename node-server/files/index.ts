/** Append-only files of checksummed records, which runs, checkpoints and spilled values share. */

export { BLOCK_BYTES, Segments, type Stored } from "./segments.ts";
