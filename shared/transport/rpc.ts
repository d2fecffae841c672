import { deserialize, serialize } from "node:v8";
import { ArrayViewError, asArrayViewError, type ErrorCode, fail } from "../errors.ts";
import type { Logger } from "../runtime/log.ts";
import type { Endpoint } from "./transport.ts";

/** Raised whenever a message changes, since the processes of one cluster must agree on them. */
const PROTOCOL_VERSION = 3;

/** For calls that belong to no job. */
export const NO_JOB = 0;

export type RequestOf<Method> = Method extends (request: infer Request) => unknown ? Request : never;
export type ReplyOf<Method> = Method extends (request: never) => infer Reply ? Reply : never;

export type Handlers<Api> = {
  [Name in keyof Api]: (request: RequestOf<Api[Name]>, job: number) => ReplyOf<Api[Name]> | Promise<ReplyOf<Api[Name]>>;
};

type Envelope<Api> = { version: number; job: number; call: number } & (
  | { kind: "request"; method: keyof Api; body: never; replyTo?: string }
  | { kind: "reply"; body: never }
  | { kind: "error"; code: ErrorCode; message: string }
);

interface PendingCall {
  readonly job: number;
  resolve(reply: never): void;
  reject(error: ArrayViewError): void;
}

/** Calls with replies, over one-way messages. Serves the methods of `Served`, and calls those of `Called`. */
export class Rpc<Served, Called> {
  /** Hears of every message's size, so that a job can be charged for it. */
  onTraffic?: (job: number, bytesSent: number, bytesReceived: number) => void;
  private readonly pending = new Map<number, PendingCall>();
  private closedBy?: ArrayViewError;

  /** `nextCall` should be random, so that a reply meant for an earlier process at this address matches nothing. */
  constructor(
    readonly endpoint: Endpoint,
    private nextCall: number,
    private readonly log: Logger,
  ) {}

  serve(handlers: Handlers<Served>): void {
    this.endpoint.onMessage((message) => {
      this.receive(message, handlers).catch((error) => this.log.warn({ err: error }, "dropped a message"));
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
      this.send(to, job, { kind: "request", call, method, body, replyTo: this.endpoint.address });
      this.pending.set(call, { job, resolve, reject });
    });
  }

  /** A call that gets no reply. */
  tell<Name extends keyof Called>(to: string, method: Name, body: RequestOf<Called[Name]>, job = NO_JOB): void {
    this.send(to, job, { kind: "request", call: 0, method, body });
  }

  /** Fails every call, now and from now on. */
  close(error: ArrayViewError): void {
    this.closedBy = error;
    this.abandon(error);
    this.endpoint.close();
  }

  /** Fails the calls that wait for a reply: those of one job, or all. */
  abandon(error: ArrayViewError, job?: number): void {
    for (const [call, pending] of this.pending) {
      if (job !== undefined && pending.job !== job) continue;
      this.pending.delete(call);
      pending.reject(error);
    }
  }

  private send(to: string, job: number, envelope: object): void {
    const message = serialize({ ...envelope, job, version: PROTOCOL_VERSION });
    this.onTraffic?.(job, message.length, 0);
    this.endpoint.send(to, message);
  }

  private async receive(message: Uint8Array, handlers: Handlers<Served>): Promise<void> {
    const envelope: Envelope<Served> = deserialize(message);
    const { job, call, version } = envelope;
    if (version !== PROTOCOL_VERSION) fail("unavailable", `a peer speaks protocol ${version}, not ${PROTOCOL_VERSION}`);
    this.onTraffic?.(job, 0, message.length);
    if (envelope.kind !== "request") {
      const pending = this.pending.get(call);
      this.pending.delete(call);
      if (envelope.kind === "reply") pending?.resolve(envelope.body);
      else pending?.reject(new ArrayViewError(envelope.code, envelope.message));
      return;
    }
    const { method, replyTo } = envelope;
    try {
      const body = await handlers[method](envelope.body, job);
      if (replyTo) this.send(replyTo, job, { kind: "reply", call, body });
    } catch (thrown) {
      const error = asArrayViewError(thrown);
      if (error.code === "internal" || !replyTo) this.log.error({ err: thrown, method, job }, "a request failed");
      if (replyTo) this.send(replyTo, job, { kind: "error", call, code: error.code, message: error.message });
    }
  }
}
