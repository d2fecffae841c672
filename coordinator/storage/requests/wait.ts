import type { Clock } from "../../../shared/base/runtime/clock.ts";

/** Times how long a request waits for one thing, over any number of waits. */
export class Wait {
  private earlierMs = 0;
  private sinceMs?: number;

  constructor(private readonly clock: Clock) {}

  /** How long the present wait has lasted, if there is one. */
  get presentMs(): number | undefined {
    return this.sinceMs === undefined ? undefined : this.clock.now() - this.sinceMs;
  }

  get totalMs(): number {
    return this.earlierMs + (this.presentMs ?? 0);
  }

  begin(): void {
    this.sinceMs ??= this.clock.now();
  }

  end(): void {
    this.earlierMs = this.totalMs;
    this.sinceMs = undefined;
  }
}
