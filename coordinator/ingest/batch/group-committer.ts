/**
 * Small batches that wait for one array's turn share it. The first to come *leads*: it asks for the turn, and takes
 * along all that have come by then. A batch that cannot go with them waits for the next group, or goes alone.
 *
 * Writers that were answered together soon come back together. So while they keep coming, the leader waits for as many
 * as there were last time. A lone writer never waits.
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

interface Forming {
  readonly members: Member[];
  onMember?(): void;
}

/** A leader stops waiting once no batch has come for this long. */
const PATIENCE_MS = 2;

export class GroupCommitter {
  /** By array: the batches whose leader has yet to get its turn. */
  private readonly forming = new Map<number, Forming>();
  /** By array, if it had several: how many batches were open when its last group ended. */
  private readonly writers = new Map<number, number>();

  constructor(private readonly database: Database) {}

  /** Resolves with the batch's result, or with none if the batch must ask for a turn of its own. */
  async join(candidate: Candidate): Promise<BatchResult | undefined> {
    if (!isSmall(candidate.attempt)) return undefined;
    const sinceMs = this.database.context.clock.now();
    return new Promise((resolve, reject) => this.enlist({ ...candidate, sinceMs, resolve, reject }));
  }

  private enlist(member: Member): void {
    const forming = this.forming.get(member.attempt.batch.array.id);
    if (!forming) return void this.lead(member);
    forming.members.push(member);
    forming.onMember?.();
  }

  private async lead(leader: Member): Promise<void> {
    const { id } = leader.attempt.batch.array;
    let members = [leader];
    let hadTurn = false;
    const forming = { members };
    this.forming.set(id, forming);
    const close = (): unknown => this.forming.get(id) === forming && this.forming.delete(id);
    try {
      const results = await leader.write(async (transaction) => {
        await this.gather(id, forming);
        close();
        hadTurn = true;
        const group = members.length > 1 ? CommitGroup.open(transaction, leader.attempt) : undefined;
        members = members.filter((member) => member === leader || this.admit(member, group, transaction));
        if (!group || members.length === 1) return [await leader.alone(transaction)];
        const applied = await group.apply().catch(withoutShortage);
        for (const { attempt, request } of members)
          if (request.signal?.aborted) throw new MemberFailure(attempt, request.signal.reason);
        return applied;
      });
      const writers = members.length + (this.forming.get(id)?.members.length ?? 0);
      if (writers > 1) this.writers.set(id, writers);
      for (const [i, { resolve }] of members.entries()) resolve(results[i]);
    } catch (error) {
      close();
      this.disband(members, error, hadTurn && !leader.request.signal?.aborted);
    }
  }

  private async gather(array: number, forming: Forming): Promise<void> {
    const expected = this.forming.get(array) === forming ? (this.writers.get(array) ?? 0) : 0;
    this.writers.delete(array);
    for (let count = 0; forming.members.length > count && forming.members.length < expected; ) {
      count = forming.members.length;
      await new Promise<void>((resolve) => {
        const cancel = this.database.context.clock.after(PATIENCE_MS, resolve);
        forming.onMember = () => resolve(cancel());
      });
    }
  }

  /** Whether the group takes the batch along. Otherwise it is sent on its own way. */
  private admit(member: Member, group: CommitGroup | undefined, transaction: Transaction): boolean {
    const { attempt, request, sinceMs } = member;
    const verdict = group && !request.signal?.aborted ? group.add(attempt) : "alone";
    if (verdict === "taken") {
      request.turnMs = this.database.context.clock.now() - sinceMs;
      request.attach(transaction);
    } else if (verdict === "later") this.enlist(member);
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
