/**
 * Which nodes make up the cluster.
 *
 * Every failure has the one cure, to *regroup*: all jobs fail, nodes that are gone are struck from the catalog if
 * others hold all their runs, and the rest are reset to the catalog. So the code that plans and runs jobs never meets
 * a node that is down. A node that was struck off and returns is admitted like a new one.
 *
 * Say n1, n2 and n3 keep two copies of each run, and n2 falls silent. The roster checks that n1 and n3 are alive,
 * commits that n2 is down, and resets the two as nodes 0 and 1. With one copy, n2 has runs that no other node has, so
 * requests wait for it to return, and fail if it stays away.
 */

import { byName, indexOfLeast } from "../../shared/base/collections.ts";
import { fail, messageOf, must } from "../../shared/base/errors.ts";
import { CANNOT_REACH } from "../../shared/base/events/phrases.ts";
import type { Logger } from "../../shared/base/log.ts";
import type { Clock } from "../../shared/base/runtime/clock.ts";
import { NO_JOB } from "../../shared/wire/transport/rpc.ts";
import { type Catalog, type Change, keepersOf, lostViewChunk, settingsOf } from "../catalog/index.ts";
import type { CatalogCopies } from "./catalog-copies.ts";
import { Interruption } from "./interruption.ts";
import type { Member, Members } from "./members.ts";

/** How long requests wait for a node that the cluster cannot do without, counted from when it was missed. */
const RETURN_PATIENCE_MS = 15_000;

/** What the roster needs of the rest of the coordinator. */
interface RosterContext {
  readonly catalog: Catalog;
  /** Each node's budget for runs and states, by its id. The roster fills it in. */
  readonly cacheBytes: Map<string, number>;
  readonly clock: Clock;
  readonly log: Logger;
  readonly catalogCopies: CatalogCopies;
  nextId(): number;
  commit(changes: readonly Change[]): Promise<void>;
  /** Drops all that is remembered by a node's number, as a reset may renumber the nodes. */
  forgetNodes(): void;
  /** Tries the views that could not be recomputed again, as a new node may have room for them. */
  retryViews(): void;
}

/** Every method but `canReachAll` must be called while no writer runs. */
export class Roster {
  constructor(
    private readonly members: Members,
    private readonly context: RosterContext,
  ) {}

  /** Returns once the cluster is whole. Fails if a node that it needs stays away. */
  async regroup(): Promise<void> {
    const { members } = this;
    while (members.isBroken) {
      if (members.isStopped) throw members.lastDisruption;
      // A reset would have the nodes delete what the catalog has lost.
      if (members.catalogFault !== undefined) fail("corrupt", `the catalog ${members.catalogFault}`);
      const missing = this.context.catalog.nodes.filter((id) => !members.find(id));
      if (missing.length > 0 && !this.canDoWithout(missing)) {
        this.checkPatience(missing);
        await members.changed();
        continue;
      }
      await this.goOnWithout(missing).catch((error) => {
        if (!(error instanceof Interruption)) throw error;
      });
    }
  }

  /** Whether a candidate reaches every node. One that does not would be struck off again as soon as it had joined. */
  async canReachAll({ address }: Member): Promise<boolean> {
    return (await this.members.rpc.call(address, "survey", this.members.addresses, NO_JOB)).length === 0;
  }

  /** Adds nodes to a cluster that is whole. Running queries go on, even if that fails. */
  async admit(candidates: readonly Member[]): Promise<void> {
    const { members, context } = this;
    const present = candidates
      .filter((member) => members.candidates.includes(member))
      .sort((a, b) => byName(a.id, b.id));
    if (present.length === 0) return;
    const others = members.addresses;
    const peers = [...others, ...present.map(({ address }) => address)];
    // From its reset on, a node that has the name of a retired one must not be taken for that.
    const reused = present.filter(({ id }) => context.catalog.nodeStates.get(id) === "retired");
    await context.commit(reused.map(({ id }) => ({ kind: "node", id, state: "down" })));
    await this.reset(present, peers);
    const state = [...context.catalog.arrays.values()].some(({ chunks }) => chunks.size > 0) ? "filling" : "up";
    members.isGrowing = true;
    try {
      await context.commit(present.map(({ id }) => ({ kind: "node", id, state })));
      for (const address of others) members.rpc.tell(address, "setPeers", peers, members.epoch);
    } finally {
      members.isGrowing = false;
    }
    const loss = this.lossAmong(present);
    if (loss) members.disrupt(loss);
    context.retryViews();
    if (others.length > 0) context.log.info(`node ${present.map(({ id }) => id).join(", ")} joined`);
  }

  private canDoWithout(missing: readonly string[]): boolean {
    const { catalog, clock } = this.context;
    const isDue = missing.every((id) => (this.members.absences.get(id)?.dueMs ?? 0) <= clock.now());
    return isDue && missing.length < catalog.nodes.length && this.neededAmong(missing).length === 0;
  }

  /** Those of the missing nodes that hold runs which no other node has. */
  private neededAmong(missing: readonly string[]): string[] {
    const { catalog } = this.context;
    const gone = new Set(missing.map((id) => catalog.nodes.indexOf(id)));
    const needed = new Set<number>();
    for (const kept of catalog.allRuns()) {
      const keepers = keepersOf(kept);
      if (keepers.every((node) => gone.has(node))) for (const node of keepers) needed.add(node);
    }
    return catalog.nodes.filter((_, node) => needed.has(node));
  }

  private checkPatience(missing: readonly string[]): void {
    const { absences } = this.members;
    const sinceMs = Math.max(...missing.map((id) => absences.get(id)?.sinceMs ?? -Infinity));
    if (this.context.clock.now() - sinceMs <= RETURN_PATIENCE_MS) return;
    const needed = this.neededAmong(missing);
    const what = (needed.length > 0 ? needed : missing).map((id) => `node ${id} ${absences.get(id)?.how ?? "is down"}`);
    fail("unavailable", `${what.join(", and ")}; no other node has ${what.length > 1 ? "their" : "its"} data`);
  }

  private async goOnWithout(missing: readonly string[]): Promise<void> {
    const { members, context } = this;
    const { catalog } = context;
    const { disruptions } = members;
    const checkUndisturbed = (): void => {
      if (members.disruptions !== disruptions) throw members.lastDisruption;
    };
    const present = catalog.nodes.flatMap((id) => members.find(id) ?? []);
    if (members.isSuspect) await this.shunWorstConnected(present);
    // A node is struck off only in favour of others that are known to have outlived it.
    if (missing.length > 0) await Promise.all(present.map((member) => this.confirmAlive(member)));
    checkUndisturbed();
    // Even with nobody missing: a coordinator that is fenced off must find out before it resets a node.
    await context.commit(missing.map((id) => ({ kind: "node", id, state: "down" })));
    if (missing.length > 0) context.log.warn(`going on without node ${missing.join(", ")}`);
    // Only a later commit shows the nodes that this one stands, and that a recovery can do without the missing ones.
    if (missing.length > 0 && context.catalogCopies.areKept) await context.commit([]);
    context.forgetNodes();
    checkUndisturbed();
    await this.reset(present, members.addresses);
    checkUndisturbed();
    members.markWhole();
  }

  private async confirmAlive(member: Member): Promise<void> {
    const incarnation = await this.members.rpc.call(member.address, "ping", null, NO_JOB);
    if (incarnation !== member.incarnation) this.members.shun(member, "restarted");
  }

  private async shunWorstConnected(present: readonly Member[]): Promise<void> {
    const addresses = present.map(({ address }) => address);
    const silent = await Promise.all(addresses.map((to) => this.members.rpc.call(to, "survey", addresses, NO_JOB)));
    const peersOf = (node: number): string[] =>
      present.flatMap(({ id, address }, other) =>
        silent[node].includes(address) || silent[other].includes(addresses[node]) ? [id] : [],
      );
    const worst = indexOfLeast(present.map((_, node) => -peersOf(node).length));
    this.members.isSuspect = peersOf(worst).length > 0;
    if (this.members.isSuspect) this.members.shun(present[worst], `${CANNOT_REACH} node ${peersOf(worst).join(", ")}`);
  }

  /**
   * Has each of `nodes` drop what the catalog does not list, and commits which view chunks they turn out to have lost.
   * Their addresses must be the last of `peers`.
   */
  private async reset(nodes: readonly Member[], peers: readonly string[]): Promise<void> {
    const { members, context } = this;
    const { catalog } = context;
    const loss = this.lossAmong(nodes);
    if (loss) throw loss;
    const epoch = (members.epoch = context.nextId());
    const resets = nodes.map(async (member, i): Promise<Change[]> => {
      const self = peers.length - nodes.length + i;
      const isFull = catalog.nodeStates.get(member.id) === "up";
      const aggregations = [...catalog.aggregations.values()].map(({ id, chunks }) => ({
        aggregation: id,
        own: [...chunks.values()].filter(({ home }) => home === self),
      }));
      const { lostCopies, cacheBytes } = await members.rpc
        .call(
          member.address,
          "reset",
          {
            ...{ epoch, self, peers, incarnation: member.incarnation, stamp: catalog.stamp },
            cluster: must(catalog.cluster, "the cluster's id"),
            coordinator: members.rpc.links.address,
            keepsCatalog: context.catalogCopies.areKept,
            runs: catalog.runsOn(self),
            spares: isFull ? [] : catalog.runsShortOf(settingsOf(catalog)["cluster.replicas"]),
            copies: aggregations.flatMap(({ own }) => own),
          },
          NO_JOB,
        )
        .catch((error) => this.giveUpOn(member, error));
      member.joinedAt = epoch;
      context.cacheBytes.set(member.id, cacheBytes);
      const lost = new Set(lostCopies);
      return aggregations.flatMap(({ aggregation, own }) => {
        const put = own.filter(({ copy }) => lost.has(copy)).map(({ id }) => lostViewChunk(id));
        return put.length > 0 ? { kind: "viewChunks", aggregation, put, removed: [] } : [];
      });
    });
    const losses = (await Promise.all(resets)).flat();
    if (losses.length > 0) await context.commit(losses);
  }

  private lossAmong(nodes: readonly Member[]): Interruption | undefined {
    const lost = nodes.find((member) => this.members.find(member.id) !== member);
    return lost && new Interruption(`node ${lost.id} was lost as it joined; nothing was changed, so try again`);
  }

  private giveUpOn(member: Member, error: unknown): never {
    if (error instanceof Interruption || this.members.isStopped) throw error;
    this.members.shun(member, `could not be reset (${messageOf(error)})`);
    throw new Interruption(messageOf(error));
  }
}
