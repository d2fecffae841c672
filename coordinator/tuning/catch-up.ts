import type { Transaction } from "../storage/index.ts";

/** A statement does this much of the work that idle time has left, so that indexes and layouts are whole right after a batch. */
const MOST_CATCH_UP_MS = 250;

/** Whether the transaction may do work of this length. If so, it is counted. */
export function mayCatchUp(transaction: Transaction, ms: number): boolean {
  if (!transaction.profile.reads || ms === 0 || transaction.profile.catchUpMs + ms > MOST_CATCH_UP_MS) return false;
  transaction.profile.catchUpMs += ms;
  return true;
}
