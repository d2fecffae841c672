import { ArrayViewError } from "../../shared/errors.ts";
import type { NodeApi } from "../../shared/protocol/messages.ts";
import type { ReplyOf, RequestOf } from "../../shared/transport/rpc.ts";
import type { Members } from "./members.ts";

const CANCELLED = new ArrayViewError("unavailable", "the job was cancelled");

/** One attempt at something that the nodes take part in. It fails as soon as any node is lost. */
export class Job {
  readonly id: number;
  /** The nodes that the coordinator has called. Others may have heard of the job from their peers. */
  readonly called = new Set<number>();
  private readonly losses: number;
  private ended = false;

  constructor(
    private readonly members: Members,
    /** Each node's address, by its number. */
    private readonly addresses: readonly string[],
    readonly nextId: () => number,
  ) {
    this.id = nextId();
    this.losses = members.losses;
  }

  get nodeCount(): number {
    return this.addresses.length;
  }

  async call<Name extends keyof NodeApi>(
    node: number,
    method: Name,
    request: RequestOf<NodeApi[Name]>,
  ): Promise<ReplyOf<NodeApi[Name]>> {
    if (this.members.losses !== this.losses) throw this.members.lastLoss;
    if (this.ended) throw CANCELLED;
    this.called.add(node);
    return this.members.rpc.call(this.addresses[node], method, request, this.id);
  }

  /** Calls each node in `work` at once. The replies are in the order of `work`. */
  callEach<Name extends keyof NodeApi, Work>(
    method: Name,
    work: ReadonlyMap<number, Work>,
    requestFor: (work: Work) => RequestOf<NodeApi[Name]>,
  ): Promise<ReplyOf<NodeApi[Name]>[]> {
    return Promise.all([...work].map(async ([node, own]) => this.call(node, method, requestFor(own))));
  }

  callAll<Name extends keyof NodeApi>(
    method: Name,
    request: RequestOf<NodeApi[Name]>,
  ): Promise<ReplyOf<NodeApi[Name]>[]> {
    return Promise.all(this.addresses.map((_, node) => this.call(node, method, request)));
  }

  /** Tells the nodes that the job is over, and fails its calls that still wait. */
  finish(committed: boolean): void {
    if (this.ended) return;
    this.ended = true;
    const { rpc } = this.members;
    rpc.abandon(CANCELLED, this.id);
    if (this.called.size > 0) for (const address of this.addresses) rpc.tell(address, "finish", committed, this.id);
  }
}
