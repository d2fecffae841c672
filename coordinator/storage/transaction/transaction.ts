/**
 * A transaction is one attempt at a batch, a statement or some background work. It has three parts:
 *
 * - the snapshot, which it reads;
 * - the write set, which commits as one catalog record;
 * - the profile of what it has spent.
 *
 * A query has a write set too, for the stages that it builds on the way. That one never commits.
 */

import { fail } from "../../../shared/base/errors.ts";
import type { Stepwise } from "../../../shared/base/runtime/stepwise.ts";
import type { Expression } from "../../../shared/compute/expressions/expression.ts";
import type { Stamp } from "../../../shared/wire/protocol/stamp.ts";
import type { Chunk } from "../../catalog/index.ts";
import type { Job } from "../../cluster/index.ts";
import type { Claim } from "../turns/claim.ts";
import type { Access, StoredScan } from "./access.ts";
import type { Context } from "./context.ts";
import { Profile } from "./profile.ts";
import { Snapshot } from "./snapshot.ts";
import { WriteSet } from "./write-set.ts";

export interface Transaction {
  readonly context: Context;
  /** The transaction's calls to the nodes. */
  readonly job: Job;
  readonly snapshot: Snapshot;
  readonly writes: WriteSet;
  readonly profile: Profile;
  /** The ways to read stored rows besides a plain scan. */
  readonly paths: readonly AccessPath[];
  /** Set for a client's statement. No other work teaches the tuning, probes its joins or uses the key directory. */
  isForClient?: boolean;
}

/** How an index, a layout or a key offers to read stored rows. A scan takes the cheapest offer. */
export interface AccessPath {
  offers(transaction: Transaction, scan: StoredScan): Promise<Access[]>;
  /** Those of an array's chunks that may hold a row which meets the condition. */
  prune?(transaction: Transaction, array: number, condition: Expression, chunks: Chunk[]): Chunk[];
  /**
   * Brings the path up to date with a commit, before any reader can see that commit. Answers depend on this, so the
   * coordinator halts if it fails.
   */
  follow?(transaction: Transaction): void;
}

/** A reader gives a `stamp`, which says whose changes it sees. */
export function beginTransaction(
  context: Context,
  job: Job,
  paths: readonly AccessPath[],
  claim: Claim,
  stamp?: Stamp,
): Transaction {
  const writes = new WriteSet(context);
  const snapshot = new Snapshot(context, writes, job.nodeCount, claim, stamp);
  return { context, job, snapshot, writes, profile: new Profile(context.clock, job.nodeCount), paths };
}

/** Does all the steps in turns with the coordinator's other work, unless the transaction ends first. */
export function inTurns<Result>({ context, job }: Transaction, steps: Stepwise<Result>): Promise<Result> {
  return context.rota.run(steps, () => job.checkAlive());
}

/** Fails if a writer has changed an array that it did not claim, as another may be changing that too. */
export function checkClaim({ context, snapshot, writes }: Transaction): void {
  for (const array of writes.touched.keys()) {
    const owner = context.catalog.ownerOf(array);
    if (owner !== undefined && !snapshot.claim.has(owner)) fail("internal", `${owner} was changed without a claim`);
  }
}
