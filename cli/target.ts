import { Session } from "../client/session.ts";
import { DEFAULT_FOLDER, type Target } from "./options.ts";

/** Runs `work` against the cluster that the options name, and stops that cluster afterwards if it was started for this. */
export async function withSession({ url, dir }: Target, work: (session: Session) => Promise<void>): Promise<void> {
  const address = url ?? (dir === undefined ? process.env.ARRAYVIEW_URL : undefined);
  const session = address ? new Session(address) : await Session.onFolder(dir ?? DEFAULT_FOLDER);
  try {
    await work(session);
  } finally {
    await session.close();
  }
}
