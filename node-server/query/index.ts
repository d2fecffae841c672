/**
 * Reads an array, an aggregation or a join's pairs through filters and projections (`scan`). An `AccessPath` may spare
 * it rows.
 */

export type { AccessPath } from "./access.ts";
export { takePartials } from "./partitions.ts";
export type { Stores } from "./reading.ts";
export { scan } from "./scan.ts";
export { stretchesToRead } from "./skipping.ts";
export { snapshotOf } from "./snapshots.ts";
export { fetchStashed, stash } from "./stash.ts";
