/**
 * CURVE, both ways. An inbox is the server: it proves its key to each sender, and asks our ZAP handler (ZeroMQ's
 * RFC 27) whether the sender's key is authorised. A sender must know the inbox's key beforehand. It finds that among its
 * own authorised keys, under the name that the address carries, so no peer can vouch for a key.
 */
import { fail, messageOf } from "../../base/errors.ts";
import { REFUSED_KEY } from "../../base/events/phrases.ts";
import { COORDINATOR_KEY, type Keys } from "../secrets/folder.ts";
import type { Address } from "./address.ts";
import type { Admission } from "./zap.ts";

export function outboxOptions(keys: Keys, { keyName = COORDINATOR_KEY }: Address) {
  const curveServerKey = keys.authorised().get(keyName) ?? fail("unauthorized", `our secrets have no ${keyName}.pub`);
  return { curveServerKey, curvePublicKey: keys.publicKey, curveSecretKey: keys.secretKey };
}

export function admitAuthorised(keys: Keys, warn: (why: string) => void): Admission {
  return (host, [keyBytes]) => {
    const key = z85(keyBytes);
    try {
      if ([...keys.authorised().values()].includes(key)) return true;
      warn(`${REFUSED_KEY} at ${host}: its key ${key} is in no .pub file of our secrets`);
    } catch (error) {
      warn(`${REFUSED_KEY} at ${host}: ${messageOf(error)}`);
    }
    return false;
  };
}

const Z85_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#";

/** ZAP gives a key as bytes, sockets take it as Z85 (RFC 32), and the binding does not export libzmq's encoder. */
function z85(bytes: Buffer): string {
  let text = "";
  for (let at = 0; at < bytes.length; at += 4)
    for (let power = 4; power >= 0; power--) text += Z85_DIGITS[Math.floor(bytes.readUInt32BE(at) / 85 ** power) % 85];
  return text;
}
