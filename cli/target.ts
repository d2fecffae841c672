import type { Credentials } from "../client/http.ts";
import { Session } from "../client/session.ts";
import { readOptionFile } from "./option-file.ts";
import { DEFAULT_FOLDER, type Target } from "./options.ts";

/** Runs `work` against the cluster that the options name, and stops that cluster afterwards if it was started for this. */
export async function withSession(target: Target, work: (session: Session) => Promise<void>): Promise<void> {
  const { url, dir } = target;
  const credentials = await credentialsOf(target);
  const address = url ?? (dir === undefined ? process.env.ARRAYVIEW_URL : undefined);
  const session = address
    ? new Session(address, undefined, credentials)
    : await Session.onFolder(dir ?? DEFAULT_FOLDER, {}, credentials);
  try {
    await work(session);
  } finally {
    await session.close();
  }
}

async function credentialsOf({ token = process.env.ARRAYVIEW_TOKEN, tokenFile, ca }: Target): Promise<Credentials> {
  return {
    token: tokenFile === undefined ? token : await readOptionFile("--token-file", tokenFile),
    ca: ca ? await readOptionFile("--ca", ca) : undefined,
  };
}
