import { medianOf } from "../../../shared/base/collections.ts";
import type { Finding } from "../../../shared/wire/protocol/doctor.ts";
import type { ArrayEntry } from "../../catalog/index.ts";
import { type CauseName, finding } from "../causes.ts";
import type { Committed, Facts } from "../facts.ts";

/** Advice is given only if it is expected to make the work this many times as fast. */
const LEAST_GAIN = 1.1;
const BATCHES_JUDGED = 20;

interface Advice {
  readonly gain: number;
  readonly risk: string;
  readonly statement: string;
}

export function advice(
  cause: CauseName,
  subject: string,
  evidence: string,
  { gain, risk, statement }: Advice,
): Finding[] {
  if (!(gain >= LEAST_GAIN)) return [];
  return [finding("advice", cause, subject, evidence, { gain: Number(gain.toPrecision(2)), risk, statement })];
}

/** Each array's latest batches. */
export function latestBatches(facts: Facts): [ArrayEntry, Committed[]][] {
  return [...facts.batchesByArray].map(([array, batches]) => [array, batches.slice(-BATCHES_JUDGED)]);
}

/** How many times as fast the typical batch would be, if each were spared `savedMs`. */
export function gainOf(batches: readonly Committed[], savedMs: (batch: Committed) => number): number {
  return medianOf(batches, (batch) => batch.ms / Math.max(batch.ms / 100, batch.ms - savedMs(batch)));
}
