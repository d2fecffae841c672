import { randomBytes } from "node:crypto";
import { readdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { curveKeyPair } from "zeromq";
import { fail, messageOf } from "../../base/errors.ts";
import { PRIVATE_FILE } from "../../base/runtime/disk.ts";
import { makePrivateFolder } from "../../base/runtime/private-folder.ts";
import { COORDINATOR_KEY, TOKEN_FILES } from "./folder.ts";

const KEY_NAME = /^[a-z\d][\w.-]{0,127}$/i;

/** Makes the tokens, and keys for the coordinator and `nodes`, where the folder lacks them. Returns the new files. */
export async function makeSecrets(folder: string, nodes: readonly string[]): Promise<string[]> {
  for (const id of nodes)
    if (!KEY_NAME.test(id))
      fail("bad_input", `${id} cannot name a key: use a letter or digit, and then letters, digits, _, - or .`);
  const refuse = (error: unknown): never => fail("bad_input", `cannot write to ${folder}: ${messageOf(error)}`);
  await makePrivateFolder(folder).catch(refuse);
  const present = new Set(await readdir(folder).catch(refuse));

  const files = new Map<string, string>();
  for (const file of Object.values(TOKEN_FILES))
    if (!present.has(file)) files.set(file, randomBytes(32).toString("hex"));
  for (const name of [COORDINATOR_KEY, ...nodes]) {
    // Half a pair is left as it is: the secret key may be on its own host, or the public one may have been revoked.
    if (present.has(`${name}.key`) || present.has(`${name}.pub`)) continue;
    const { secretKey, publicKey } = curveKeyPair();
    files.set(`${name}.key`, secretKey).set(`${name}.pub`, publicKey);
  }
  for (const [file, text] of files)
    await writeFile(join(folder, file), `${text}\n`, { flag: "wx", mode: PRIVATE_FILE }).catch(refuse);
  return [...files.keys()].map((file) => join(folder, file));
}
