import type { ArrayViewError } from "../../../shared/base/errors.ts";
import { counted, duration } from "../../../shared/data/values/amounts.ts";
import type { Bracket, Remedy } from "../../catalog/index.ts";
import type { Transaction } from "../../storage/index.ts";
import { afterFailure, afterSuccess, nextTry } from "./search.ts";

export const SMALLER = 0.5;
const LONGER = 2;
/** A time-out is known to work if it is this many times the longest silence. */
const SILENCE_MARGIN = 1.25;
/** A slice of fewer rows than this is not blamed for filling a node's memory. */
const LEAST_BLAMED_ROWS = 1000;

export type Knowledge = Pick<Remedy, "sliceRows" | "timeoutMs">;

/** The attempts at one batch or step of a build, and what they have shown about slices and time-outs. */
export class Trial {
  timeoutMs?: number;
  private sliceRows?: number;
  private transaction?: Transaction;
  /**
   * Set if other work may have caused the shortage, as a full node fails whichever job asks next. Nothing is then
   * learnt.
   */
  private isAccident = false;
  private readonly before: Knowledge;

  constructor(
    private known: Knowledge,
    private readonly note: (action: string, outcome: string) => void,
  ) {
    this.before = known;
    this.sliceRows = known.sliceRows && nextTry(known.sliceRows, SMALLER);
    this.timeoutMs = known.timeoutMs && nextTry(known.timeoutMs, LONGER);
  }

  begin(transaction: Transaction): void {
    this.transaction = transaction;
    if (this.sliceRows)
      transaction.snapshot.settings = { ...transaction.snapshot.settings, "batch.slice_rows": this.sliceRows };
  }

  /** Returns whether there is anything smaller to try. */
  shrinkSlices({ shortage }: ArrayViewError, isAlone: boolean): boolean {
    const { profile, snapshot } = this.transaction ?? {};
    const tried = profile?.largestSlice || snapshot?.settings["batch.slice_rows"] || 1;
    if (tried === 1) return false;
    this.isAccident ||= shortage === "memory" && !(isAlone && tried >= LEAST_BLAMED_ROWS);
    const bracket = afterFailure(this.known.sliceRows, tried, SMALLER);
    this.known = { ...this.known, sliceRows: bracket };
    this.sliceRows = bracket.working ?? nextTry(bracket, SMALLER);
    const next = this.sliceRows.toLocaleString("en-US");
    this.note("retry", `slices of ${counted(tried, "row")} ran out of memory; trying ${next}`);
    return true;
  }

  lengthenTimeout(triedMs: number): void {
    const bracket = afterFailure(this.known.timeoutMs, triedMs, LONGER);
    this.known = { ...this.known, timeoutMs: bracket };
    this.timeoutMs = bracket.working ?? nextTry(bracket, LONGER);
    const next = duration(this.timeoutMs);
    this.note("retry", `a node was silent for over ${duration(triedMs)}; trying a time-out of ${next}`);
  }

  /** What is known once the latest attempt has succeeded. */
  succeeded(silenceMs: number, isBuild: boolean): Knowledge {
    if (this.isAccident) return this.before;
    const { sliceRows, timeoutMs } = this.known;
    // A batch that filled no slice says nothing about whether that size of slice fits.
    const used = isBuild ? this.sliceRows : this.transaction?.profile.largestSlice;
    const wasNeeded = timeoutMs !== undefined && silenceMs > timeoutMs.failing;
    return {
      sliceRows:
        sliceRows && used && used === this.sliceRows ? afterSuccess(sliceRows, used, SMALLER) : keptIfProven(sliceRows),
      timeoutMs: wasNeeded
        ? { failing: silenceMs, working: Math.floor(SILENCE_MARGIN * silenceMs) }
        : keptIfProven(timeoutMs),
    };
  }

  /** Records what was learnt as one of the doctor's actions. */
  tell({ sliceRows, timeoutMs }: Knowledge): void {
    const needs = [
      sliceRows?.working
        ? `slices of ${counted(sliceRows.working, "row")} fit, and ${sliceRows.failing.toLocaleString("en-US")} do not`
        : [],
      timeoutMs?.working ? `a time-out of ${duration(timeoutMs.working)} is enough` : [],
    ].flat();
    if (needs.length > 0) this.note("remember", needs.join("; "));
  }
}

/** A failure alone may have been an accident, such as a node that really died. */
function keptIfProven(bracket: Bracket | undefined): Bracket | undefined {
  return bracket?.working === undefined ? undefined : bracket;
}
