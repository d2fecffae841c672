import { ArrayViewError } from "../../shared/base/errors.ts";
import type { Seal, Sealing } from "../../shared/wire/protocol/messages.ts";
import type { NodeApi } from "../../shared/wire/protocol/node-api.ts";
import type { ScanReply, ScanRequest } from "../../shared/wire/protocol/scans.ts";
import type { Stamp } from "../../shared/wire/protocol/stamp.ts";
import type { ReplyOf, RequestOf } from "../../shared/wire/transport/rpc.ts";
import type { Members } from "./members.ts";
import type { Replicas } from "./replicas.ts";
import type { Trace } from "./trace.ts";

const CANCELLED = new ArrayViewError("unavailable", "the job was cancelled");

/** One attempt at something that the nodes take part in. It fails as soon as any node is lost. */
export class Job {
  readonly id: number;
  /** The nodes that the coordinator has called. Others may have heard of the job from their peers. */
  readonly called = new Set<number>();
  readonly hosts: Members["hosts"];
  callCount = 0;
  private readonly disruptions: number;
  ended = false;
  /** How many calls a node answered from its own runs, so that no peer hears of the job. */
  private containedCalls = 0;
  private isThrottled = false;
  /** What each node answered when it was last sealed. That still holds if no call has been made since. */
  private seals?: { readonly replies: readonly Seal[]; readonly callCount: number };

  constructor(
    private readonly members: Members,
    /** Each node's address, by its number. */
    private readonly addresses: readonly string[],
    private readonly replicas: Replicas,
    readonly nextId: () => number,
    readonly trace: Trace,
  ) {
    this.id = nextId();
    this.hosts = members.hosts;
    this.disruptions = members.disruptions;
  }

  get nodeCount(): number {
    return this.addresses.length;
  }

  get isAlive(): boolean {
    return !this.ended && this.members.disruptions === this.disruptions;
  }

  async call<Name extends keyof NodeApi>(
    node: number,
    method: Name,
    request: RequestOf<NodeApi[Name]>,
  ): Promise<ReplyOf<NodeApi[Name]>> {
    this.checkAlive();
    this.called.add(node);
    this.callCount++;
    const reply = this.members.rpc.call(this.addresses[node], method, request, this.id);
    // A seal mostly waits for the disk, which more nodes would not shorten.
    return method === "seal" ? reply : this.trace.time(reply);
  }

  /** Waits for something other than a node, such as a client's next rows, but no longer than the job can go on. */
  async whileAlive<T>(work: Promise<T>): Promise<T> {
    const result = work.then((value) => ({ value }));
    result.catch(() => undefined);
    for (;;) {
      this.checkAlive();
      const done = await Promise.race([result, this.members.changed()]);
      if (done) return done.value;
    }
  }

  /** Calls each node in `work` at once. The replies are in the order of `work`. */
  callEach<Name extends keyof NodeApi, Work>(
    method: Name,
    work: ReadonlyMap<number, Work>,
    requestFor: (work: Work) => RequestOf<NodeApi[Name]>,
  ): Promise<ReplyOf<NodeApi[Name]>[]> {
    return Promise.all([...work].map(async ([node, own]) => this.call(node, method, requestFor(own))));
  }

  scan(node: number, request: ScanRequest): Promise<ScanReply> {
    const { source, end } = request;
    if (
      source.kind === "array" &&
      (end.kind === "rows" || end.kind === "groups") &&
      source.chunks.every(({ home }) => home === node)
    )
      this.containedCalls++;
    return this.call(node, "scan", request);
  }

  callAll<Name extends keyof NodeApi>(
    method: Name,
    request: RequestOf<NodeApi[Name]>,
  ): Promise<ReplyOf<NodeApi[Name]>[]> {
    return Promise.all(this.addresses.map((_, node) => this.call(node, method, request)));
  }

  /** As `callEach`, for a step that may end with a seal. If it does on all nodes, and is the last, that saves a call. */
  async callSealing<Name extends "join" | "merge", Work>(
    method: Name,
    work: ReadonlyMap<number, Work>,
    requestFor: (work: Work) => RequestOf<NodeApi[Name]>,
  ): Promise<ReplyOf<NodeApi[Name]>[]> {
    const calls = this.callEach(method, work, requestFor);
    const { callCount } = this;
    const replies = await calls;
    const byNode = new Map<number, Sealing>([...work.keys()].map((node, i) => [node, replies[i]]));
    const seals = this.addresses.map((_, node) => byNode.get(node)?.seal);
    if (seals.every((seal) => seal !== undefined)) this.noteSeals(seals, callCount);
    return replies;
  }

  /** Waits until all that the job wrote is durable on the nodes. */
  async seal(): Promise<readonly Seal[]> {
    if (this.seals?.callCount === this.callCount) return this.seals.replies;
    return this.noteSeals(await this.callAll("seal", null), this.callCount);
  }

  /** Announces for how long each node is expected to be busy with the round that it was just sent. */
  expectBusy(msByNode: readonly number[]): void {
    this.members.events.emit("roundSent", msByNode);
  }

  /** Leaves the job only a small share of each node's processor. */
  throttle(): void {
    this.isThrottled = true;
    if (!this.ended) for (const address of this.addresses) this.members.rpc.tell(address, "throttle", null, this.id);
  }

  /** Tells the nodes that the job is over, and fails its calls that still wait. A commit gives its `stamp`. */
  finish(stamp?: Stamp): void {
    if (this.ended) return;
    this.ended = true;
    const { rpc } = this.members;
    rpc.abandon(CANCELLED, ({ job }) => job === this.id);
    // After a disruption the reset tells them, and some of the addresses may be dead.
    if (this.members.disruptions !== this.disruptions) return;
    const isKnownToAll = stamp !== undefined || this.isThrottled || this.callCount > this.containedCalls;
    const told = isKnownToAll ? this.addresses.keys() : this.called;
    for (const node of told) rpc.tell(this.addresses[node], "finish", stamp?.lastJob ?? null, this.id);
  }

  private noteSeals(replies: readonly Seal[], callCount: number): readonly Seal[] {
    for (const [node, { evicted }] of replies.entries()) this.replicas.remove(evicted, node);
    this.seals = { replies, callCount };
    return replies;
  }

  checkAlive(): void {
    if (this.members.disruptions !== this.disruptions) throw this.members.lastDisruption;
    if (this.ended) throw CANCELLED;
  }
}
