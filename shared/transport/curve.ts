/**
 * CURVE, both ways. An inbox is the server: it proves its key to each sender, and asks our ZAP handler (ZeroMQ's
 * RFC 27) whether the sender's key is authorised. A sender must know the inbox's key beforehand. It finds that among its
 * own authorised keys, under the name that the address carries, so no peer can vouch for a key.
 */
import { type Context, Reply } from "zeromq";
import { fail, messageOf } from "../errors.ts";
import { COORDINATOR_KEY, type Keys } from "../secrets/folder.ts";
import type { Address } from "./address.ts";

export function inboxOptions({ secretKey }: Keys) {
  // Without `zapEnforceDomain`, libzmq admits any key while no handler is bound.
  return { curveServer: true, curveSecretKey: secretKey, zapEnforceDomain: true };
}

export function outboxOptions(keys: Keys, { keyName = COORDINATOR_KEY }: Address) {
  const curveServerKey = keys.authorised().get(keyName) ?? fail("unauthorized", `our secrets have no ${keyName}.pub`);
  return { curveServerKey, curvePublicKey: keys.publicKey, curveSecretKey: keys.secretKey };
}

/** Decides who may connect to the inboxes of `context`, until the socket that it returns is closed. */
export async function admitAuthorised(context: Context, keys: Keys, warn: (why: string) => void): Promise<Reply> {
  const handler = new Reply({ context, linger: 0 });
  await handler.bind("inproc://zeromq.zap.01");
  const admits = (host: string, key: string): boolean => {
    try {
      if ([...keys.authorised().values()].includes(key)) return true;
      warn(`refused a process at ${host}: its key ${key} is in no .pub file of our secrets`);
    } catch (error) {
      warn(`refused a process at ${host}: ${messageOf(error)}`);
    }
    return false;
  };
  const serve = async (): Promise<void> => {
    for await (const [version, request, _domain, host, _identity, _mechanism, key] of handler)
      await handler.send([version, request, admits(host.toString(), z85(key)) ? "200" : "400", "", "", ""]);
  };
  serve().catch((error) => handler.closed || warn(`keys can no longer be checked: ${messageOf(error)}`));
  return handler;
}

const Z85_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#";

/** ZAP gives a key as bytes, sockets take it as Z85 (RFC 32), and the binding does not export libzmq's encoder. */
function z85(bytes: Buffer): string {
  let text = "";
  for (let at = 0; at < bytes.length; at += 4)
    for (let power = 4; power >= 0; power--) text += Z85_DIGITS[Math.floor(bytes.readUInt32BE(at) / 85 ** power) % 85];
  return text;
}
