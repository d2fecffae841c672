/**
 * Where chunks have copies, so has the catalog: every node keeps one, from which `recover-catalog.ts` can bring it back.
 *
 * A commit goes to all the nodes first, and only then to the coordinator's own log, which stays the commit point. So a
 * commit that stands is on every node, and one that some node lacks has not happened. The catalog has one writer, so no
 * more agreement is needed. A commit is known by its `idFloor`, which rises with every attempt, across restarts too.
 */

import { inGroups } from "../../shared/base/collections.ts";
import { fail, messageOf } from "../../shared/base/errors.ts";
import type { CopyRecord } from "../../shared/wire/protocol/catalog-copy.ts";
import { NO_JOB } from "../../shared/wire/transport/rpc.ts";
import { type Catalog, type Commit, isMember, linesOf, settingsOf } from "../catalog/index.ts";
import { Interruption } from "./interruption.ts";
import type { Member, Members } from "./members.ts";

const PART_BYTES = 2 ** 22;

export class CatalogCopies {
  constructor(
    private readonly members: Members,
    private readonly catalog: Catalog,
    /** False for a catalog that several coordinators share, as its server keeps it safe. */
    readonly areAllowed: boolean,
  ) {}

  get areKept(): boolean {
    return this.areAllowed && settingsOf(this.catalog)["cluster.replicas"] > 1;
  }

  /**
   * Makes a commit durable on the nodes that there will be after it. The catalog must not have it yet. Returns a function
   * that takes it back, for if it fails after all.
   */
  async send(commit: Commit): Promise<() => Promise<void>> {
    const { members, catalog } = this;
    const setsCopies = commit.changes.some(
      (change) => change.kind === "setting" && change.name === "cluster.replicas" && Number(change.value) > 1,
    );
    if (!this.areKept && !(this.areAllowed && setsCopies)) return async () => undefined;
    const [after, attempt] = [catalog.idFloor, commit.idFloor];
    const record = { after, floor: attempt, lines: Buffer.concat(bytesOf([commit])) };
    const extend = ({ address }: Member, own: CopyRecord): Promise<boolean> =>
      members.rpc.call(address, "extendCatalog", { record: own, attempt }, NO_JOB);
    let snapshot: Uint8Array[][] | undefined;
    const sendTo = async (member: Member): Promise<void> => {
      if (await extend(member, record)) return;
      snapshot ??= [...inGroups(bytesOf(catalog.snapshot()), PART_BYTES, ({ length }) => length)];
      for (const [i, part] of snapshot.entries()) {
        this.checkAlive(member);
        const write = { record: { after, floor: after, lines: Buffer.concat(part) }, attempt };
        await members.rpc.call(
          member.address,
          "replaceCatalog",
          { ...write, isFirst: i === 0, isLast: i === snapshot.length - 1 },
          NO_JOB,
        );
      }
      this.checkAlive(member);
      if (!(await extend(member, record))) fail("internal", "a node refuses a commit after its snapshot");
    };

    const targets = this.nodesAfter(commit);
    const sending = targets.map((member) => sendTo(member).catch((error) => this.giveUpOn(member, error)));
    // None may still be reading the catalog when that changes.
    await Promise.allSettled(sending);
    await Promise.all(sending);
    return async () => {
      const undoing = targets.map(async (member) => {
        this.checkAlive(member);
        if (!(await extend(member, { after, floor: after, lines: new Uint8Array(0) })))
          fail("unavailable", "it has no copy");
      });
      // The nodes must not undo the job while all of them have its commit. A regrouping outdates that first.
      await Promise.any(undoing).catch(() =>
        members.disrupt(new Interruption("a failed commit could not be taken back")),
      );
    };
  }

  private nodesAfter({ changes }: Commit): Member[] {
    const ids = new Set(this.catalog.nodes);
    for (const change of changes) {
      if (change.kind !== "node") continue;
      if (isMember(change.state)) ids.add(change.id);
      else ids.delete(change.id);
    }
    return [...ids].map((id) => this.members.find(id) ?? lost(id));
  }

  /** A call to a node that was lost before it was made would wait for ever. */
  private checkAlive(member: Member): void {
    if (this.members.find(member.id) !== member) lost(member.id);
  }

  /** While the cluster regroups, it is better to go on without the node than not at all. */
  private giveUpOn(member: Member, error: unknown): never {
    const { members } = this;
    if (!members.isBroken || members.isStopped || error instanceof Interruption) throw error;
    members.shun(member, `could not keep the catalog (${messageOf(error)})`);
    throw new Interruption(messageOf(error));
  }
}

function bytesOf(commits: Iterable<Commit>): Buffer[] {
  return Array.from(linesOf(commits), (line) => Buffer.from(`${line}\n`));
}

function lost(id: string): never {
  throw new Interruption(`node ${id} was lost; nothing was changed, so try again`);
}
