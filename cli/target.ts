import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Credentials } from "../client/http.ts";
import { Session } from "../client/session.ts";
import { fail } from "../shared/base/errors.ts";
import { requireReadable } from "../shared/base/runtime/private-folder.ts";
import { DEFAULT_FOLDER, readOptionFile, type Target } from "./options.ts";

/**
 * Runs `work` against the cluster that the options name, and stops that cluster afterwards if it was started for this.
 */
export async function withSession(target: Target, work: (session: Session) => Promise<void>): Promise<void> {
  const credentials = await credentialsOf(target);
  const address = urlOf(target);
  const session = address
    ? new Session(address, undefined, credentials)
    : await Session.onFolder(target.dir ?? DEFAULT_FOLDER, {}, credentials);
  try {
    await work(session);
  } finally {
    await session.close();
  }
}

/** For a command that would succeed in vain on a new, empty cluster, such as a backup of a mistyped folder. */
export function withExistingSession(target: Target, work: (session: Session) => Promise<void>): Promise<void> {
  const folder = target.dir ?? DEFAULT_FOLDER;
  if (!urlOf(target)) {
    requireReadable(folder);
    if (!existsSync(join(folder, "coordinator"))) fail("not_found", `${folder} holds no cluster`);
  }
  return withSession(target, work);
}

export function urlOf({ url, dir }: Target): string | undefined {
  return url ?? (dir === undefined ? process.env.ARRAYVIEW_URL : undefined);
}

export async function credentialsOf(target: Target): Promise<Credentials> {
  const { token = process.env.ARRAYVIEW_TOKEN, tokenFile, ca, client } = target;
  return {
    client,
    token: tokenFile === undefined ? token : await readOptionFile("--token-file", tokenFile),
    ca: ca ? await readOptionFile("--ca", ca) : undefined,
  };
}
