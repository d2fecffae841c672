/** A `Job` is a node's part in one transaction: what it has made, and must undo if that does not commit. */

export { Job, Jobs, type NodeRpc, type Peers } from "./job.ts";
export { Meter } from "./meter.ts";
export { LEAST_TRANSFER_BYTES } from "./transfers.ts";
