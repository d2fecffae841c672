/**
 * The nodes as the coordinator sees them: who is up (`Members`), calls to them on behalf of one `Job`, and regrouping
 * after a failure (`Roster`).
 */

export { CatalogCopies } from "./catalog-copies.ts";
export { Interruption, MOST_ATTEMPTS, Timeout } from "./interruption.ts";
export { Job } from "./job.ts";
export { type CoordinatorRpc, type Member, Members } from "./members.ts";
export { recoverCatalog } from "./recover-catalog.ts";
export { Replicas } from "./replicas.ts";
export { Roster } from "./roster.ts";
export { type Fork, Trace } from "./trace.ts";
