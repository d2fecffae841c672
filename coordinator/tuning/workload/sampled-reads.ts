import { leadingArray } from "../../sql/index.ts";
import type { Read } from "../../storage/index.ts";
import type { Sample, Samples } from "./samples.ts";

/** A read, with a sample of its array from which to estimate what an index or a layout would have saved. */
export interface SampledRead extends Read {
  readonly array: number;
  readonly sample: Sample;
  readonly atMs: number;
}

const MOST_WAITING = 64;

/** Holds reads back until their arrays have samples. */
export class SampledReads {
  private waiting: Omit<SampledRead, "sample">[] = [];

  constructor(
    private readonly samples: Samples,
    private readonly exists: (array: number) => boolean,
  ) {}

  add(read: Read, atMs: number): void {
    const array = leadingArray(read.scan.source);
    if (array !== undefined && this.waiting.push({ ...read, array, atMs }) > MOST_WAITING) this.waiting.shift();
  }

  /** Removes and returns the reads whose arrays now have samples, oldest first. */
  take(): SampledRead[] {
    const all = this.waiting
      .filter(({ array }) => this.exists(array))
      .map((read) => ({ read, sample: this.samples.of(read.array) }));
    this.waiting = all.flatMap(({ read, sample }) => (sample ? [] : read));
    return all.flatMap(({ read, sample }) => (sample ? { ...read, sample } : []));
  }
}
