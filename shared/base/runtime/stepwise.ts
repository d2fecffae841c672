/** Work that yields now and then, so that other work can come between. */
export type Stepwise<Result> = Generator<void, Result>;

/** About a millisecond's work. */
export const ROWS_PER_STEP = 16_384;

/** Does all the steps at once. */
export function atOnce<Result>(work: Stepwise<Result>): Result {
  for (;;) {
    const step = work.next();
    if (step.done) return step.value;
  }
}
