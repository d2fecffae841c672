/**
 * Indexes, layouts and rechunking, and the idle time in which they are built. Only speed depends on it, so a
 * coordinator can run without it.
 */

export { Tuning } from "./tuning.ts";
