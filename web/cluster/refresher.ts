/** Changes that follow each other sooner are one drag or turn of the wheel, which may end before anything more is asked. */
const SETTLE_MS = 120;

/**
 * Keeps something current by running `refresh`, never twice at once. `refresh` must not throw, and returns whether it
 * succeeded.
 */
export class Refresher {
  private running?: AbortController;
  private timer?: number;
  private isWanted = false;
  private changedMs = -Infinity;

  constructor(private readonly refresh: (signal: AbortSignal) => Promise<boolean>) {}

  /** The question has changed, so an answer that is on its way is of no use. */
  restart(): void {
    this.running?.abort();
    this.isWanted = true;
    this.wait(performance.now() - this.changedMs < SETTLE_MS ? SETTLE_MS : 0);
    this.changedMs = performance.now();
  }

  /** The data has changed. An answer on its way is let through, or under a stream of batches none would ever come. */
  renew(): void {
    this.isWanted = true;
    if (this.timer === undefined) void this.run();
  }

  private wait(ms: number): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => {
      this.timer = undefined;
      void this.run();
    }, ms);
  }

  private async run(): Promise<void> {
    if (this.running || !this.isWanted) return;
    this.isWanted = false;
    this.running = new AbortController();
    const { signal } = this.running;
    const startMs = performance.now();
    const hasSucceeded = await this.refresh(signal);
    this.running = undefined;
    // Resting twice as long as the refresh took means that an open page uses at most a third of the cluster's time.
    if (this.timer === undefined) this.wait(hasSucceeded ? 2 * (performance.now() - startMs) : 0);
  }
}
