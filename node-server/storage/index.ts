/**
 * The `Run`s that a node keeps on disk or has fetched from others, and the live rows that a chunk's runs add up to.
 */

export { Attachments } from "./attachments.ts";
export { chunkOf, type LiveRun, liveRows, rowsDeletedBy } from "./chunk.ts";
export { DurableRuns } from "./durable-runs.ts";
export { fetchExcerpts, runsIn, serveExcerpts } from "./excerpts.ts";
export { upgradeTable } from "./format-4.ts";
export { Run } from "./run.ts";
export { packBlock } from "./run-block.ts";
export { type Loaded, RunStore } from "./run-store.ts";
export { startScrubbing } from "./scrubber.ts";
