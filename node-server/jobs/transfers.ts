import type { Clock } from "../../shared/base/runtime/clock.ts";
import type { Transfer } from "../../shared/wire/protocol/usage.ts";

/** Fewer bytes than this take much the same time on any link. */
export const LEAST_TRANSFER_BYTES = 16_384;

/** Times a job's calls to its peers, for bytes in one direction. Calls that overlap share the link, and are one transfer. */
export class Transfers {
  largest?: Transfer;
  private open = 0;
  private start = { bytes: 0, ms: 0, busyMs: 0 };

  constructor(
    private readonly clock: Clock,
    private readonly bytesSoFar: () => number,
  ) {}

  async time<T>(call: () => Promise<T>): Promise<T> {
    if (this.open++ === 0) this.start = this.reading;
    try {
      return await call();
    } finally {
      if (--this.open === 0) this.end();
    }
  }

  private get reading(): Transfers["start"] {
    return { bytes: this.bytesSoFar(), ms: this.clock.now(), busyMs: busyMsOf(this.clock) };
  }

  private end(): void {
    const { start, reading } = this;
    const [bytes, ms] = [reading.bytes - start.bytes, reading.ms - start.ms];
    if (bytes >= (this.largest?.bytes ?? LEAST_TRANSFER_BYTES))
      this.largest = { bytes, ms, idleMs: ms - (reading.busyMs - start.busyMs) };
  }
}

/** A clock that cannot tell counts all time as busy. */
export function busyMsOf(clock: Clock): number {
  return clock.busyMs?.() ?? clock.now();
}
