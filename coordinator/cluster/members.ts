import { ArrayViewError } from "../../shared/errors.ts";
import {
  type CoordinatorApi,
  HEARTBEAT_INTERVAL_MS,
  type Heartbeat,
  type NodeApi,
} from "../../shared/protocol/messages.ts";
import { type Clock, repeat } from "../../shared/runtime/clock.ts";
import type { Logger } from "../../shared/runtime/log.ts";
import type { Rpc } from "../../shared/transport/rpc.ts";
import type { Catalog } from "../catalog/catalog.ts";

export type CoordinatorRpc = Rpc<CoordinatorApi, NodeApi>;

/** Silence is counted in our own timer's ticks, so that a stall of this process does not look like a death of the others. */
const SILENT_TICKS_TO_DEATH = 20;

/** How long requests wait for a node that is down, counted from when it went. */
const RETURN_PATIENCE_MS = 15_000;

export interface Member extends Heartbeat {
  silentTicks: number;
  /** Whether it has been reset to the catalog since it last started or fell silent. */
  joined: boolean;
}

/** Which nodes are alive, and where. */
export class Members {
  /** Rises whenever a node is lost. A job that began before that cannot go on. */
  losses = 0;
  lastLoss = new ArrayViewError("unavailable", "a node was lost");
  private readonly alive = new Map<string, Member>();
  private readonly refused = new Set<number>();
  private missingSinceMs: number;
  private waiters: (() => void)[] = [];
  private readonly stopTicking: () => void;
  private stopped = false;

  constructor(
    readonly rpc: CoordinatorRpc,
    private readonly catalog: Catalog,
    private readonly clock: Clock,
    private readonly log: Logger,
    private readonly onArrival: () => void,
  ) {
    this.missingSinceMs = clock.now();
    rpc.serve({ heartbeat: (heartbeat) => this.hear(heartbeat) });
    this.stopTicking = repeat(clock, HEARTBEAT_INTERVAL_MS, () => this.tick());
  }

  find(id: string): Member | undefined {
    return this.alive.get(id);
  }

  all(): Member[] {
    return [...this.alive.values()];
  }

  /** Whether every node of the catalog is alive and has joined, and no other waits to. */
  get areSettled(): boolean {
    return (
      this.alive.size === this.catalog.nodes.length && this.catalog.nodes.every((id) => this.alive.get(id)?.joined)
    );
  }

  /** Waits until all the catalog's nodes, and at least `count`, are alive. Only a `patient` caller waits for long. */
  async waitForAll(count: number, patient: boolean): Promise<void> {
    for (;;) {
      const missing = this.catalog.nodes.filter((id) => !this.alive.has(id));
      if (missing.length === 0 && this.alive.size >= count) return;
      if (this.stopped || (!patient && this.clock.now() - this.missingSinceMs > RETURN_PATIENCE_MS)) {
        throw new ArrayViewError(
          "unavailable",
          `node ${missing.join(", ")} is down, and holds data that no other node has`,
        );
      }
      await new Promise<void>((resolve) => this.waiters.push(resolve));
    }
  }

  stop(): void {
    this.stopped = true;
    this.stopTicking();
    this.failJobs("the coordinator is stopping");
    this.wake();
    this.rpc.close(this.lastLoss);
  }

  private hear(heartbeat: Heartbeat): void {
    const { id, incarnation, cluster } = heartbeat;
    const known = this.alive.get(id);
    if (known?.incarnation === incarnation) {
      known.silentTicks = 0;
      return;
    }
    // A new folder under a member's name, such as a volume that is not mounted, lacks the member's data.
    const isForeign =
      cluster === undefined
        ? known?.joined || this.catalog.runsOn(this.catalog.nodes.indexOf(id)).length > 0
        : cluster !== this.catalog.cluster;
    if (isForeign) {
      if (!this.refused.has(incarnation))
        this.log.error({ node: id }, "refused a node whose folder does not hold its data for this cluster");
      this.refused.add(incarnation);
      return;
    }
    if (known) this.lose(known, "restarted");
    this.alive.set(id, { ...heartbeat, silentTicks: 0, joined: false });
    this.wake();
    this.onArrival();
  }

  private tick(): void {
    for (const member of this.alive.values())
      if (++member.silentTicks > SILENT_TICKS_TO_DEATH) this.lose(member, "stopped answering");
    this.wake();
  }

  private lose({ id, address }: Member, how: string): void {
    this.log.warn({ node: id }, `node ${id} ${how}`);
    this.alive.delete(id);
    this.rpc.endpoint.forget(address);
    this.missingSinceMs = this.clock.now();
    this.failJobs(`node ${id} ${how}; nothing was changed, so try again`);
  }

  private failJobs(message: string): void {
    this.losses++;
    this.lastLoss = new ArrayViewError("unavailable", message);
    this.rpc.abandon(this.lastLoss);
  }

  private wake(): void {
    for (const waiter of this.waiters.splice(0)) waiter();
  }
}
