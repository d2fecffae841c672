/**
 * A large batch reaches the views a slice at a time, so a view's row may pass through a state that no version has: a
 * count of 0, say, that another view divides by. So a row whose expressions fail is set aside, with its weight. If a
 * later slice takes it back, it fails in the same way with the opposite weight. What is left at the end fails the
 * batch.
 */

import { failuresAmong, nameOfRow, RowError } from "../../../shared/compute/plan/naming.ts";
import type { Frame } from "../../../shared/data/columns/frame.ts";
import { allRows } from "../../../shared/data/columns/rows.ts";
import type { Outlet } from "../../../shared/wire/protocol/messages.ts";

/**
 * With more failing rows than this the job fails at once. Finding each costs a few exceptions, and so many are unlikely
 * to cancel out.
 */
const MOST_FAULTS = 5000;

export class Faults {
  /** The total weight of the rows that failed, by the error's message. */
  readonly weights = new Map<string, number>();
  private count = 0;

  /**
   * Gives `take` every row of `frame` that it can take, and records the others as faults. If `take` throws, it must
   * have taken nothing.
   */
  offer(
    frame: Frame,
    weight: number,
    { name, naming }: Pick<Outlet, "name" | "naming">,
    take: (frame: Frame) => void,
  ): void {
    try {
      take(frame);
    } catch (first) {
      for (const [row, error] of failuresAmong(allRows(frame.length), first, (rows) => take(frame.subset(rows)))) {
        const message = [`in ${name}`, ...(naming ? [nameOfRow(naming, frame, row)] : []), error.message].join(": ");
        if (++this.count > MOST_FAULTS) throw new RowError("bad_input", message);
        this.weights.set(message, (this.weights.get(message) ?? 0) + weight);
      }
    }
  }
}
