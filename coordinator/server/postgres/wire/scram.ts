/** SCRAM-SHA-256 (RFC 5802 and 7677), by which a client shows that it has a token without sending it. */
import { createHash, createHmac, pbkdf2Sync, randomBytes, timingSafeEqual } from "node:crypto";
import type { Tokens } from "../../../../shared/wire/secrets/folder.ts";
import { hangUp } from "../errors.ts";

export const MECHANISM = "SCRAM-SHA-256";

/** Tokens are long and random, so PostgreSQL's own count is plenty. */
const ITERATIONS = 4096;
const FIRST = /^([ny],,)(n=[^,]*,r=([!-+\--~]+)(?:,.*)?)$/;
const FINAL = /^(c=([^,]*),r=([^,]*)(?:,.*)?),p=([\w+/]{43}=)$/;

export interface Challenge {
  readonly text: string;
  /** Checks the client's answer. Returns whose token it has, and the server's own proof. */
  verify(answer: string): { token: keyof Tokens; proof: string };
}

/** Both tokens have one salt, so that one exchange serves whichever the client has. */
export class Scram {
  private readonly salt = randomBytes(16);
  private readonly keys;

  constructor(tokens: Tokens) {
    this.keys = (["write", "read"] as const).map((token) => {
      const salted = pbkdf2Sync(tokens[token], this.salt, ITERATIONS, 32, "sha256");
      return { token, stored: digest(signed(salted, "Client Key")), server: signed(salted, "Server Key") };
    });
  }

  challenge(first: string): Challenge {
    const [, header, bare, clientNonce] =
      FIRST.exec(first) ?? hangUp("protocol", "the first SCRAM message is malformed");
    const nonce = clientNonce + randomBytes(18).toString("base64");
    const text = `r=${nonce},s=${this.salt.toString("base64")},i=${ITERATIONS}`;
    const verify: Challenge["verify"] = (answer) => {
      const [, unproven, binding, echoed, proof] = FINAL.exec(answer) ?? [];
      if (binding !== btoa(header) || echoed !== nonce) hangUp("protocol", "the last SCRAM message is malformed");
      const [transcript, given] = [`${bare},${text},${unproven}`, Buffer.from(proof, "base64")];
      const [key] = this.keys.filter(({ stored }) => {
        const clientKey = signed(stored, transcript).map((byte, i) => byte ^ given[i]);
        return timingSafeEqual(digest(clientKey), stored);
      });
      if (!key) hangUp("badPassword", "the password is not one of this cluster's tokens");
      return { token: key.token, proof: `v=${signed(key.server, transcript).toString("base64")}` };
    };
    return { text, verify };
  }
}

function signed(key: Uint8Array, text: string): Buffer {
  return createHmac("sha256", key).update(text).digest();
}

function digest(bytes: Uint8Array): Buffer {
  return createHash("sha256").update(bytes).digest();
}
