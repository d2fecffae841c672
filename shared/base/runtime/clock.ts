export interface Clock {
  /** Milliseconds since some fixed moment. Never goes back. */
  now(): number;
  /** The time of day, as milliseconds since 1970. It may jump. */
  dateMs(): number;
  /** The processor time that this process has used, in milliseconds. */
  cpuMs(): number;
  /** The time in which this process had something to do, whether or not it had a processor. */
  busyMs?(): number;
  /** Calls `action` once after a delay, unless the returned function is called first. */
  after(ms: number, action: () => void): () => void;
  /** Lets waiting messages and timers run. */
  pause(): Promise<void>;
}

export const systemClock: Clock = {
  now: () => performance.now(),
  dateMs: Date.now,
  cpuMs() {
    const { user, system } = process.cpuUsage();
    return (user + system) / 1000;
  },
  busyMs: () => performance.eventLoopUtilization().active,
  after(ms, action) {
    const timer = setTimeout(action, ms);
    return () => clearTimeout(timer);
  },
  pause: () => new Promise((resolve) => setImmediate(resolve)),
};

/** Calls `action` now and then at each interval, until the returned function is called. */
export function repeat(clock: Clock, intervalMs: number, action: () => void): () => void {
  let cancel: () => void;
  const tick = (): void => {
    cancel = clock.after(intervalMs, tick);
    action();
  };
  tick();
  return () => cancel();
}

/** A duration as reports give it: to a hundredth of a millisecond. */
export function roundMs(ms: number): number {
  return Math.round(ms * 100) / 100;
}
