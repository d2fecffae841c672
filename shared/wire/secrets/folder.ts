/**
 * A folder of secrets. It is flat, so that it can be a Kubernetes Secret or a set of systemd credentials.
 *
 *     read.token, write.token   bearer tokens for HTTP
 *     NAME.key                  the secret CURVE key of one process: `coordinator`, or a node's id
 *     NAME.pub                  its public key. To be in the folder is to be authorised
 */
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fail, messageOf } from "../../base/errors.ts";

export const COORDINATOR_KEY = "coordinator";
export const TOKEN_FILES = { read: "read.token", write: "write.token" } as const;

export interface Tokens {
  readonly read: string;
  readonly write: string;
}

/** One process's keys, in ZeroMQ's Z85 spelling. */
export interface Keys {
  readonly name: string;
  readonly publicKey: string;
  readonly secretKey: string;
  /** Public keys by name. They are read for each new connection, so that adding a node restarts nothing. */
  authorised(): Map<string, string>;
}

const TOKEN = { form: /^[\w.~+/=-]{32,}$/, what: "a token of at least 32 letters and digits" };
const KEY = { form: /^[\w.:+=^!/*?&<>()[\]{}@%$#-]{40}$/, what: "a CURVE key" };

export function readTokens(folder: string): Tokens {
  const read = readSecret(folder, TOKEN_FILES.read, TOKEN);
  const write = readSecret(folder, TOKEN_FILES.write, TOKEN);
  return read === write ? fail("bad_input", `the two tokens in ${folder} are the same`) : { read, write };
}

export function readKeys(folder: string, name: string): Keys {
  return {
    name,
    secretKey: readSecret(folder, `${name}.key`, KEY),
    publicKey: readSecret(folder, `${name}.pub`, KEY),
    authorised: () =>
      new Map(
        filesIn(folder)
          .filter((file) => file.endsWith(".pub"))
          .map((file) => [file.slice(0, -".pub".length), readText(folder, file)]),
      ),
  };
}

/** `file` must be among the folder's own, so a node's id cannot lead out of it. */
function readSecret(folder: string, file: string, { form, what }: typeof KEY): string {
  if (!filesIn(folder).includes(file))
    fail("unauthorized", `${folder} has no ${file}; "arrayview secrets DIR NODE…" makes what is missing`);
  const text = readText(folder, file);
  return form.test(text) ? text : fail("bad_input", `${join(folder, file)} does not hold ${what}`);
}

function filesIn(folder: string): string[] {
  return reading(folder, () => readdirSync(folder));
}

function readText(folder: string, file: string): string {
  return reading(folder, () => readFileSync(join(folder, file), "utf8").trim());
}

function reading<T>(folder: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    return fail("bad_input", `cannot read the secrets in ${folder}: ${messageOf(error)}`);
  }
}
