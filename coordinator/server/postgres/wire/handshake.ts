/** From a new socket to a client that is let in, by the rules that HTTP has. */
import type { Socket } from "node:net";
import { type SecureContext, TLSSocket } from "node:tls";
import { NO_SECRETS } from "../../../../shared/base/errors.ts";
import { checkLimit } from "../../../../shared/base/limits.ts";
import { describeUser, OWN_USER, peerUser } from "../../../../shared/wire/transport/socket-users.ts";
import { hangUp } from "../errors.ts";
import { type Body, Inbox } from "./inbox.ts";
import { Outbox } from "./outbox.ts";
import { MECHANISM, type Scram } from "./scram.ts";

/** What stands in place of a version in the messages that come before the startup. */
const [CANCEL, TLS, KERBEROS] = [80_877_102, 80_877_103, 80_877_104];
const [ACCEPTED, SASL, SASL_CONTINUE, SASL_FINAL] = [0, 10, 11, 12];

export interface Access {
  /** Without it, only our own user is served. */
  readonly scram?: Scram;
  /** With it, nothing is served in the clear. */
  readonly tls?: SecureContext;
}

export interface Client {
  readonly user: string;
  readonly mayOnlyRead: boolean;
  /** The settings that it asked for. */
  readonly options: ReadonlyMap<string, string>;
}

/** One client's socket. It is replaced once if the client asks for TLS. */
export class Channel {
  inbox: Inbox;
  outbox: Outbox;

  constructor(
    public socket: Socket,
    private readonly patienceMs: number,
  ) {
    this.inbox = new Inbox(socket, patienceMs);
    this.outbox = new Outbox(socket);
  }

  /** What was read ahead in the clear stays in the old inbox, so nobody can slip messages in before the encryption. */
  encrypt(secureContext: SecureContext): void {
    const plain = this.socket;
    this.socket = new TLSSocket(plain, { isServer: true, secureContext }).on("error", () => plain.destroy());
    this.inbox = new Inbox(this.socket, this.patienceMs);
    this.outbox = new Outbox(this.socket);
  }
}

/** A connection that only asks to cancel another's statement gives that one's number and key instead. */
export async function shakeHands(channel: Channel, { scram, tls }: Access): Promise<Client | { cancels: string }> {
  const plain = channel.socket;
  const offers = new Set([TLS, KERBEROS]);
  let body = await channel.inbox.opening();
  let code = body.int32();
  while (offers.delete(code)) {
    const context = code === TLS ? tls : undefined;
    plain.write(context ? "S" : "N");
    if (context) channel.encrypt(context);
    body = await channel.inbox.opening();
    code = body.int32();
  }
  if (code === CANCEL) return { cancels: [body.int32(), body.int32()].join() };
  if (code >> 16 !== 3) hangUp("unsupported", "only version 3 of PostgreSQL's protocol is spoken here");
  if (tls && channel.socket === plain) hangUp("notAllowed", "this cluster needs TLS; connect with sslmode=verify-full");

  const options = optionsIn(body);
  const user = options.get("user") || hangUp("notAllowed", "no user is named; any name will do");
  checkLimit(user.length, "nameLength", "the length of a client's name");
  declineExtensions(options, code & 0xffff, channel.outbox);
  const mayOnlyRead = scram ? await checkToken(channel, scram) : await checkOwnUser(plain);
  channel.outbox.message("R", () => channel.outbox.int32(ACCEPTED));
  for (const name of ["user", "database"]) options.delete(name);
  return { user, mayOnlyRead, options };
}

/** `options` holds further ones, as on a command line: `-c statement_timeout=5s`. */
function optionsIn(body: Body): Map<string, string> {
  const options = new Map<string, string>();
  for (let name = body.text(); name !== ""; name = body.text()) options.set(name, body.text());
  for (const [, name, value] of (options.get("options") ?? "").matchAll(/(?:-c\s*|--)([\w.-]+)=((?:\\.|\S)*)/g))
    options.set(name.replaceAll("-", "_"), value.replace(/\\(.)/g, "$1"));
  options.delete("options");
  return options;
}

function declineExtensions(options: Map<string, string>, minorVersion: number, outbox: Outbox): void {
  const extensions = [...options.keys()].filter((name) => name.startsWith("_pq_.") && options.delete(name));
  if (minorVersion === 0 && extensions.length === 0) return;
  outbox.message("v", () => {
    outbox.int32(3 << 16).int32(extensions.length);
    for (const name of extensions) outbox.text(name);
  });
}

async function checkOwnUser(socket: Socket): Promise<false> {
  const user = await peerUser(socket);
  if (user === OWN_USER) return false;
  return hangUp(
    "notAllowed",
    `${NO_SECRETS}, so it serves only the user who runs it, and not ${describeUser(user)}; ` +
      'run "arrayview secrets DIR", start the cluster with --secrets DIR, and give one of its tokens as the password',
  );
}

/** Returns whether the token may only read. */
async function checkToken({ inbox, outbox }: Channel, scram: Scram): Promise<boolean> {
  const ask = async (step: number, text: string): Promise<Body> => {
    outbox.message("R", () => outbox.int32(step).add(text));
    await outbox.flush();
    const { kind, body } = await inbox.next();
    return kind === "p" ? body : hangUp("badPassword", "this cluster needs a token as the password");
  };
  const first = await ask(SASL, `${MECHANISM}\0\0`);
  if (first.text() !== MECHANISM) hangUp("notAllowed", `a password must be given by ${MECHANISM}`);
  const challenge = scram.challenge(String(first.value()));
  const { token, proof } = challenge.verify(String((await ask(SASL_CONTINUE, challenge.text)).whole));
  outbox.message("R", () => outbox.int32(SASL_FINAL).add(proof));
  return token === "read";
}
