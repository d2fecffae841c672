/** Building an index or a layout's copy while a statement waits, rather than in idle time. */
import { inGroups, sumOf } from "../../shared/base/collections.ts";
import { checkWanted, type Transaction } from "../storage/index.ts";

/** An index, or the copy of an array in a layout. The nodes build either from stored runs, part by part. */
export interface Buildable<Part> {
  /** The parts that have runs yet to be built, each with just those runs. */
  lacking(parts: readonly Part[]): Part[];
  buildMsOf(part: Part): number;
  build(transaction: Transaction, parts: readonly Part[], isPreemptible: boolean): Promise<void>;
}

/** A query does at most this much of the work that idle time has left, so that it is fast right after a batch. */
const MOST_CATCH_UP_MS = 250;
/** One request of a whole build takes about this long, after which the statement may be cancelled. */
const STEP_MS = 500;

/** Builds what `parts` lack, if the transaction is a query's and has enough of its allowance left for all of it. */
export async function catchUp<Part>(
  target: Buildable<Part>,
  parts: readonly Part[],
  reader: Transaction,
): Promise<void> {
  const { profile, isForClient } = reader;
  const lacking = target.lacking(parts);
  const ms = sumOf(lacking, (part) => target.buildMsOf(part));
  if (!isForClient || ms === 0 || profile.catchUpMs + ms > MOST_CATCH_UP_MS) return;
  profile.catchUpMs += ms;
  await target.build(reader, lacking, false);
}

/** Builds all that `parts` lack. Idle time may build some of them meanwhile, so each step looks again. */
export async function buildAll<Part>(
  target: Buildable<Part>,
  parts: readonly Part[],
  reader: Transaction,
  signal?: AbortSignal,
): Promise<void> {
  const steps = inGroups(target.lacking(parts), STEP_MS * reader.job.nodeCount, (part) => target.buildMsOf(part));
  for (const step of steps) {
    checkWanted(signal);
    await target.build(reader, target.lacking(step), false);
  }
}
