/**
 * Small batches that wait for one array's turn share it. The first to come *leads*: it asks for the turn, and takes
 * along all that have come by then. A batch that cannot go with them waits for the next group, or goes alone.
 */

import { ArrayViewError } from "../../../shared/base/errors.ts";
import type { BatchResult } from "../../../shared/wire/protocol/api.ts";
import { Interruption } from "../../cluster/index.ts";
import type { Database, OpenRequest, Transaction, Write } from "../../storage/index.ts";
import type { Attempt } from "./batch.ts";
import { CommitGroup, isSmall, MemberFailure } from "./commit-group.ts";

/** A batch that has arrived. */
export interface Candidate {
  readonly attempt: Attempt;
  readonly request: OpenRequest;
  readonly write: Write;
  /** Applies it by itself. */
  alone(transaction: Transaction): Promise<BatchResult>;
}

interface Member extends Candidate {
  readonly sinceMs: number;
  /** With no result, it goes alone. */
  resolve(result?: BatchResult): void;
  reject(error: unknown): void;
}

export class GroupCommitter {
  /** By array: the batches whose leader has yet to get its turn. */
  private readonly forming = new Map<number, Member[]>();

  constructor(private readonly database: Database) {}

  /** Resolves with the batch's result, or with none if the batch must ask for a turn of its own. */
  async join(candidate: Candidate): Promise<BatchResult | undefined> {
    if (!isSmall(candidate.attempt)) return undefined;
    const sinceMs = this.database.context.clock.now();
    return new Promise((resolve, reject) => this.enlist({ ...candidate, sinceMs, resolve, reject }));
  }

  private enlist(member: Member): void {
    const forming = this.forming.get(member.attempt.batch.array.id);
    if (forming) forming.push(member);
    else void this.lead(member);
  }

  private async lead(leader: Member): Promise<void> {
    const { id } = leader.attempt.batch.array;
    let members = [leader];
    let hadTurn = false;
    this.forming.set(id, members);
    const close = (): unknown => this.forming.get(id) === members && this.forming.delete(id);
    try {
      const results = await leader.write(async (transaction) => {
        close();
        hadTurn = true;
        const group = members.length > 1 ? CommitGroup.open(transaction, leader.attempt) : undefined;
        members = members.filter((member) => member === leader || this.admit(member, group));
        if (!group || members.length === 1) return [await leader.alone(transaction)];
        const applied = await group.apply().catch(withoutShortage);
        for (const { attempt, request } of members)
          if (request.signal?.aborted) throw new MemberFailure(attempt, request.signal.reason);
        return applied;
      });
      for (const [i, { resolve }] of members.entries()) resolve(results[i]);
    } catch (error) {
      close();
      this.disband(members, error, hadTurn && !leader.request.signal?.aborted);
    }
  }

  /** Whether the group takes the batch along. Otherwise it is sent on its own way. */
  private admit(member: Member, group: CommitGroup | undefined): boolean {
    const { attempt, request, sinceMs } = member;
    const verdict = group && !request.signal?.aborted ? group.add(attempt) : "alone";
    if (verdict === "taken") request.turnMs = this.database.context.clock.now() - sinceMs;
    else if (verdict === "later") this.enlist(member);
    else member.resolve();
    return verdict === "taken";
  }

  /** Sees to the members of a group that failed. Unless it failed `inWork`, the cause is its leader's alone. */
  private disband(members: readonly Member[], error: unknown, inWork: boolean): void {
    // With a failure of the coordinator's, the group may have committed.
    if (members.length === 1 || this.database.failure) for (const member of members) member.reject(error);
    else if (error instanceof MemberFailure) this.goOnWithout(members, error.attempt, error.cause);
    else if (inWork) for (const member of members) member.resolve();
    else this.goOnWithout(members, members[0].attempt, error);
  }

  private goOnWithout(members: readonly Member[], failed: Attempt, error: unknown): void {
    for (const member of members) {
      if (member.attempt === failed) member.reject(error);
      else this.enlist(member);
    }
  }
}

/** If a group runs out of memory, the doctor must not conclude that its array needs smaller slices. */
function withoutShortage(error: unknown): never {
  const isShortage = error instanceof ArrayViewError && !(error instanceof Interruption) && error.shortage;
  throw isShortage ? new ArrayViewError(error.code, error.message) : error;
}
