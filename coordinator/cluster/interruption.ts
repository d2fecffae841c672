import { ArrayViewError } from "../../shared/base/errors.ts";

/** Work that keeps being interrupted may be what brings the nodes down. */
export const MOST_ATTEMPTS = 5;

/** Work was cut short through no fault of its own, and left no trace. It can be done again from the start. */
export class Interruption extends ArrayViewError {
  constructor(
    message: string,
    /** Set if it needs view chunks that are still being recomputed. */
    readonly needsViews = false,
  ) {
    super("unavailable", message);
  }
}

/** A node was silent for longer than `ms`. It may only have been busy. */
export class Timeout extends Interruption {
  constructor(
    message: string,
    readonly ms: number,
  ) {
    super(message);
  }
}
