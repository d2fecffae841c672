/**
 * Records what requests did, and says what is wrong with a cluster and why. It only listens to events, so a
 * coordinator can run without it.
 */

export { Doctor } from "./doctor.ts";
export { inquire } from "./questions/inquiry.ts";
export { rowsOfSheet } from "./sheets.ts";
