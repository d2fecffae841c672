import type { Shortage } from "../../base/errors.ts";
import { ArrayViewError, asArrayViewError, type ErrorCode, fail, STATUS_BY_CODE } from "../../base/errors.ts";
import type { Logger } from "../../base/log.ts";
import { Events } from "../../base/runtime/events.ts";
import { randomInteger } from "../../base/runtime/random.ts";
import type { Surroundings } from "./links.ts";
import { Links } from "./links.ts";
import type { Endpoint } from "./transport.ts";

/** For calls that belong to no job. */
export const NO_JOB = 0;

export type RequestOf<Method> = Method extends (request: infer Request) => unknown ? Request : never;
export type ReplyOf<Method> = Method extends (request: never) => infer Reply ? Reply : never;

export type Handlers<Api> = {
  [Name in keyof Api]: (request: RequestOf<Api[Name]>, job: number) => ReplyOf<Api[Name]> | Promise<ReplyOf<Api[Name]>>;
};

/** A request with no `call` wants no reply. */
type Envelope<Api, Body> = { job: number } & (
  | { kind: "request"; call?: number; method: keyof Api; body: Body }
  | { kind: "reply"; call: number; body: Body }
  | { kind: "error"; call: number; code: ErrorCode; message: string; shortage?: Shortage }
);

function isWellFormed<Api>(envelope: Envelope<Api, never> | undefined): boolean {
  if (!envelope || !Number.isSafeInteger(envelope.job)) return false;
  const isCall = Number.isSafeInteger(envelope.call);
  if (envelope.kind === "request")
    return typeof envelope.method === "string" && (isCall || envelope.call === undefined);
  if (envelope.kind === "reply") return isCall;
  const { kind, code, message } = envelope;
  return kind === "error" && isCall && Object.hasOwn(STATUS_BY_CODE, code) && typeof message === "string";
}

interface PendingCall {
  readonly to: string;
  readonly method: PropertyKey;
  readonly job: number;
  resolve(reply: never): void;
  reject(error: ArrayViewError): void;
}

/** Calls with replies, over one-way messages. Serves the methods of `Served`, and calls those of `Called`. */
export class Rpc<Served, Called> {
  /** `traffic` gives the size of every message, so that its job can be charged for it. */
  readonly events: Events<{ traffic: [job: number, bytesSent: number, bytesReceived: number] }>;
  readonly links: Links<Envelope<Served, never>, Envelope<Called, unknown>>;
  /** How many requests it is working on. */
  answering = 0;
  private readonly pending = new Map<number, PendingCall>();
  private readonly log: Logger;
  /** Random, so that a reply meant for an earlier process at this address matches nothing. */
  private nextCall: number;
  private closedBy?: ArrayViewError;

  constructor(endpoint: Endpoint, environment: Surroundings) {
    this.links = new Links(endpoint, environment);
    this.log = environment.log;
    this.events = new Events(environment.log);
    this.nextCall = randomInteger(environment.random, 2 ** 48);
  }

  /** Starts to answer requests with `handlers`. A request whose job `accepts` turns down gets no answer. */
  serve(handlers: Partial<Handlers<Served>>, accepts: (job: number) => boolean = () => true): void {
    this.links.onMessage((envelope, from, bytes) => {
      if (!isWellFormed(envelope)) fail("corrupt", `a message from ${from} is neither a request nor a reply`);
      this.events.emit("traffic", envelope.job, 0, bytes);
      if (envelope.kind !== "request") this.settle(envelope);
      else if (accepts(envelope.job)) this.answer(envelope, from, handlers);
    });
  }

  /** Waits for the reply until it comes or `abandon` ends the wait. */
  call<Name extends keyof Called>(
    to: string,
    method: Name,
    body: RequestOf<Called[Name]>,
    job: number,
  ): Promise<ReplyOf<Called[Name]>> {
    return new Promise((resolve, reject) => {
      if (this.closedBy) throw this.closedBy;
      const call = this.nextCall++;
      this.send(to, { kind: "request", job, call, method, body });
      this.pending.set(call, { to, method, job, resolve, reject });
    });
  }

  /** A call that gets no reply. */
  tell<Name extends keyof Called>(to: string, method: Name, body: RequestOf<Called[Name]>, job = NO_JOB): void {
    this.send(to, { kind: "request", job, method, body });
  }

  /** The calls of a job that wait for a reply. */
  callsOf(job: number): { to: string; method: string }[] {
    const calls = [...this.pending.values()].filter((call) => call.job === job);
    return calls.map(({ to, method }) => ({ to, method: String(method) }));
  }

  /** Fails every call, now and from now on. */
  close(error: ArrayViewError): void {
    this.closedBy = error;
    this.abandon(error);
    this.links.close();
  }

  /** Fails the calls that wait for a reply: all of them, or those that `isAbandoned` picks. */
  abandon(error: ArrayViewError, isAbandoned: (call: PendingCall) => boolean = () => true): void {
    for (const [call, pending] of this.pending) {
      if (!isAbandoned(pending)) continue;
      this.pending.delete(call);
      pending.reject(error);
    }
  }

  private send(to: string, envelope: Envelope<Called, unknown>): void {
    const bytes = this.closedBy ? 0 : this.links.send(to, envelope);
    this.events.emit("traffic", envelope.job, bytes, 0);
  }

  private settle(envelope: Envelope<Served, never> & { kind: "reply" | "error" }): void {
    const pending = this.pending.get(envelope.call);
    this.pending.delete(envelope.call);
    if (envelope.kind === "reply") pending?.resolve(envelope.body);
    else pending?.reject(new ArrayViewError(envelope.code, envelope.message, { shortage: envelope.shortage }));
  }

  private async answer(
    { job, call, method, body: request }: Envelope<Served, never> & { kind: "request" },
    from: string,
    handlers: Partial<Handlers<Served>>,
  ): Promise<void> {
    this.answering++;
    try {
      const handle = Object.hasOwn(handlers, method) ? handlers[method] : undefined;
      if (!handle) fail("unavailable", `${this.links.address} serves no ${String(method)}`);
      const body = await handle(request, job);
      if (call !== undefined) this.send(from, { kind: "reply", job, call, body });
    } catch (thrown) {
      const { code, message, shortage } = asArrayViewError(thrown);
      // A message may well arrive after its job was cancelled.
      if (code === "internal" || (call === undefined && code !== "unavailable"))
        this.log.error({ err: thrown, method, job }, "a request failed");
      if (call !== undefined) this.send(from, { kind: "error", job, call, code, message, shortage });
    } finally {
      this.answering--;
    }
  }
}
