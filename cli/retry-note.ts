import { RETRY_PATIENCE_MS } from "../client/retry.ts";
import { note } from "./print.ts";

export function noteRetry(why: string): void {
  note(`${why}; trying again for up to ${RETRY_PATIENCE_MS / 1000} s`);
}
