/** What a running cluster leaves in its data folder, so that clients can reach it. */
import { readFile, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { PRIVATE_FILE } from "../shared/base/runtime/disk.ts";
import { readTokens, TOKEN_FILES } from "../shared/wire/secrets/folder.ts";

const URL_FILE = "url";
/** The secrets that a cluster makes for itself where the system cannot say who is calling. They last for one run. */
const OWN_SECRETS = "local-secrets";

export interface Contact {
  readonly url: string;
  /** Set if the cluster made secrets of its own. */
  readonly token?: string;
  /** The id of the user who runs the cluster. */
  readonly user: number;
}

/** Undefined while the cluster is still starting, or already stopping. */
export async function readContact(folder: string): Promise<Contact | undefined> {
  const path = join(folder, URL_FILE);
  const [url, stats] = await Promise.all([readFile(path, "utf8"), stat(path)]).catch(() => []);
  if (!url?.endsWith("\n") || !stats) return undefined;
  const token = await readFile(ownTokenFile(folder), "utf8").catch(() => undefined);
  return { url: url.trim(), token, user: stats.uid };
}

export function publishUrl(folder: string, url: string): Promise<void> {
  return writeFile(join(folder, URL_FILE), `${url}\n`, { flag: "wx", mode: PRIVATE_FILE });
}

export function withdrawUrl(folder: string): Promise<void> {
  return rm(join(folder, URL_FILE), { force: true });
}

export function ownTokenFile(folder: string): string {
  return join(folder, OWN_SECRETS, TOKEN_FILES.write);
}

/** Makes the cluster's own secrets. Returns their folder, and the token that may write. */
export async function makeOwnSecrets(
  folder: string,
  nodes: readonly string[],
): Promise<{ secrets: string; token: string }> {
  const secrets = join(folder, OWN_SECRETS);
  // Making keys loads ZeroMQ, which a client otherwise does without.
  const { makeSecrets } = await import("../shared/wire/secrets/make.ts");
  await makeSecrets(secrets, nodes);
  return { secrets, token: readTokens(secrets).write };
}

export function removeOwnSecrets(folder: string): Promise<void> {
  return rm(join(folder, OWN_SECRETS), { recursive: true, force: true });
}
