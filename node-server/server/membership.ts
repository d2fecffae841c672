import { largestOf } from "../../shared/base/collections.ts";
import { fail } from "../../shared/base/errors.ts";
import { repeat } from "../../shared/base/runtime/clock.ts";
import { randomInteger } from "../../shared/base/runtime/random.ts";
import type { Environment } from "../../shared/wire/environment.ts";
import {
  type Dismissal,
  HEARTBEAT_INTERVAL_MS,
  type Heartbeat,
  type Reset,
} from "../../shared/wire/protocol/membership.ts";
import { NO_JOB } from "../../shared/wire/transport/rpc.ts";
import type { Peers } from "../jobs/index.ts";
import { writeIdentity } from "./identity.ts";

/** A peer that has not answered a survey in this time counts as out of reach. */
const SURVEY_MS = 2000;

/** What a node's heartbeats say of the rest of it. */
export interface Health {
  /** A node that can do no work falls silent, and so counts as down. */
  isStuck(): boolean;
  report(): Pick<Heartbeat, "damagedRuns" | "lastJob" | "catalogFloor" | "vitals" | "spending">;
}

/** A node's standing in its cluster: who it is, whom it obeys, and whom it can reach. */
export class Membership {
  incarnation: number;
  private epoch = 0;
  private leader?: string;
  private refusal?: string;

  constructor(
    private readonly id: string,
    private cluster: string | undefined,
    /** The coordinator, and any standbys. */
    private readonly coordinators: readonly string[],
    private readonly peers: Peers,
    private readonly health: Health,
    private readonly environment: Environment,
  ) {
    this.incarnation = randomInteger(environment.random, 2 ** 48);
  }

  /** Starts to send heartbeats, and returns a function that stops them. */
  startBeating(): () => void {
    return repeat(this.environment.clock, HEARTBEAT_INTERVAL_MS, () => {
      // Heartbeats for a standby, or for a coordinator that is down, must not pile up.
      const isListening = (to: string): boolean => this.peers.rpc.links.stalledMs(to) <= 2 * HEARTBEAT_INTERVAL_MS;
      if (!this.health.isStuck()) this.beat(this.coordinators.filter(isListening));
    });
  }

  /**
   * Makes the coordinator stop all jobs and reset this node, as if the node had restarted. The heartbeat that says so
   * arrives before any later reply.
   */
  askForReset(): void {
    this.incarnation = randomInteger(this.environment.random, 2 ** 48);
    this.beat(this.leader === undefined ? [] : [this.leader]);
  }

  /**
   * Takes the place in the cluster that a reset gives, unless a later coordinator has already given one. The epoch need
   * not be stored: a coordinator commits something between hearing of an incarnation and resetting it, and a
   * coordinator that is fenced off cannot commit.
   */
  accept({ incarnation, epoch, cluster, coordinator, self, peers }: Reset): void {
    if (incarnation !== this.incarnation) fail("unavailable", `node ${this.id} restarted`);
    if (epoch < this.epoch) fail("unavailable", `node ${this.id} has another coordinator`);
    if (cluster !== (this.cluster ?? cluster))
      fail("conflict", `the folder of node ${this.id} belongs to another cluster`);
    [this.epoch, this.leader] = [epoch, coordinator];
    Object.assign(this.peers, { self, addresses: peers });
    this.peers.rpc.links.keepOnly([...peers, ...this.coordinators]);
  }

  /** Marks a new folder as the cluster's. */
  async claimFolder(cluster: string): Promise<void> {
    if (this.cluster !== undefined) return;
    await writeIdentity(this.environment.disk, { node: this.id, cluster });
    this.cluster = cluster;
    // The heartbeats that wait for a standby say that the folder is empty.
    for (const address of this.coordinators) this.peers.rpc.links.forget(address);
  }

  async survey(addresses: readonly string[]): Promise<string[]> {
    const { rpc } = this.peers;
    const silent = new Set(addresses.filter((address) => address !== rpc.links.address));
    const pings = [...silent].map((address) =>
      rpc.call(address, "ping", null, NO_JOB).then(() => silent.delete(address)),
    );
    await new Promise<void>((resolve) => {
      const cancel = this.environment.clock.after(SURVEY_MS, resolve);
      Promise.allSettled(pings).then(cancel).then(resolve);
    });
    return [...silent];
  }

  /** Logs why the node was dismissed, and returns whether it is to stop for good. */
  hear({ incarnation, reason, isRetired }: Dismissal): boolean {
    if (incarnation !== this.incarnation) return false;
    if (reason !== this.refusal) this.environment.log[isRetired ? "info" : "error"](reason);
    this.refusal = reason;
    return isRetired;
  }

  private beat(coordinators: readonly string[]): void {
    const { id, incarnation, cluster, epoch } = this;
    const { rpc, addresses } = this.peers;
    const { pid, host, clock, logbook } = this.environment;
    const stalledPeer = largestOf(addresses, (address) => rpc.links.stalledMs(address));
    const heartbeat = {
      ...{ id, incarnation, cluster, epoch },
      address: rpc.links.address,
      pid,
      host,
      stalledMs: stalledPeer === undefined ? 0 : rpc.links.stalledMs(stalledPeer),
      stalledPeer,
      dateMs: clock.dateMs(),
      lines: logbook.recentLines,
      ...this.health.report(),
    };
    for (const to of coordinators) rpc.tell(to, "heartbeat", heartbeat);
  }
}
