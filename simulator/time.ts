import type { Clock } from "../shared/base/runtime/clock.ts";

interface Event {
  readonly atMs: number;
  action?: () => void;
}

/** Time that passes only from one event to the next. Between two events, all promises that can settle do. */
export class Timeline {
  nowMs = 0;
  /** Sorted with the next event last. Of two events at one time, the one that was scheduled first happens first. */
  private readonly events: Event[] = [];

  /** Schedules `action`, and returns a function that cancels it. */
  after(ms: number, action: () => void): () => void {
    const event: Event = { atMs: this.nowMs + ms, action };
    let at = this.events.length;
    while (at > 0 && this.events[at - 1].atMs <= event.atMs) at--;
    this.events.splice(at, 0, event);
    return () => (event.action = undefined);
  }

  sleep(ms: number): Promise<void> {
    return new Promise((resolve) => this.after(ms, resolve));
  }

  /** Fails if `work` takes longer than `ms`. */
  within<T>(ms: number, what: string, work: Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      const cancel = this.after(ms, () => reject(new Error(`${what} did not happen within ${ms / 1000} s`)));
      work.then(resolve, reject).finally(cancel);
    });
  }

  /** Lets time pass until `story` ends. */
  run<T>(story: Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      let isOver = false;
      story.then(resolve, reject).finally(() => (isOver = true));
      const step = (): void => {
        if (isOver) return;
        const event = this.events.pop();
        try {
          if (!event) throw new Error("nothing more can happen, but the story has not ended");
          this.nowMs = event.atMs;
          event.action?.();
          setImmediate(step);
        } catch (error) {
          reject(error);
        }
      };
      setImmediate(step);
    });
  }
}

/**
 * One process, from its start to its end. All its timers pass through here, so it can be frozen or ended between any
 * two events.
 */
export class Life {
  isOver = false;
  readonly ended: Promise<void>;
  readonly clock: Clock;
  private held?: (() => void)[];
  private resolveEnded: () => void = () => undefined;

  /** Set if it is frozen only by a long step of its own work, so that its thread of I/O still answers. */
  isBusy = false;
  private readMs = 0;
  private cpuMs = 0;

  /**
   * Each reading of the clock takes `readingMs`. Work then seems slow, so it pauses at nearly every step.
   *
   * Each step of work reads the clock, so each reading also counts as `cpuMsPerReading` of processor time.
   */
  constructor(
    private readonly time: Timeline,
    readingMs = 0,
    cpuMsPerReading = 0,
  ) {
    this.ended = new Promise((resolve) => (this.resolveEnded = resolve));
    this.clock = {
      now: () => {
        this.cpuMs += cpuMsPerReading;
        return (this.readMs = Math.max(this.readMs, time.nowMs) + readingMs);
      },
      dateMs: () => Math.floor(time.nowMs),
      cpuMs: () => this.cpuMs,
      after: (ms, action) => this.after(ms, action),
      pause: () => this.sleep(Math.max(0.1, this.readMs - time.nowMs)),
    };
  }

  get isFrozen(): boolean {
    return this.held !== undefined;
  }

  after(ms: number, action: () => void): () => void {
    let isCancelled = false;
    const happen = (): void => {
      if (this.isOver || isCancelled) return;
      if (this.held) this.held.push(happen);
      else action();
    };
    this.time.after(ms, happen);
    return () => (isCancelled = true);
  }

  /** Never resolves if the process ends first. */
  sleep(ms: number): Promise<void> {
    return new Promise((resolve) => this.after(ms, resolve));
  }

  freeze(): void {
    this.held ??= [];
  }

  thaw(): void {
    for (const happen of this.held ?? []) this.time.after(0, happen);
    this.held = undefined;
    this.isBusy = false;
  }

  end(): void {
    this.isOver = true;
    this.resolveEnded();
  }
}
