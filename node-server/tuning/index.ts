/** Builds indexes and layouts, and offers them to scans as access paths. A node can run without it. */

export { TUNING_PATHS, tuningHandlers } from "./handlers.ts";
