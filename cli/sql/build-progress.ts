import { setTimeout as sleep } from "node:timers/promises";
import type { Session } from "../../client/session.ts";
import { Progress } from "../progress.ts";

const POLL_MS = 400;

/** Shows how far the cluster's view builds are until `running`, the request for `script`, has its answer. */
export async function withBuildProgress<T>(session: Session, script: string, running: Promise<T>): Promise<T> {
  if (!process.stderr.isTTY || !/\bview\b/i.test(script)) return running;
  const answered = new AbortController();
  // A failure of the polling is ignored, as the statement itself reports a cluster that is down.
  const showing = showBuilds(session, answered.signal).catch(() => undefined);
  try {
    return await running;
  } finally {
    answered.abort();
    await showing;
  }
}

async function showBuilds(session: Session, signal: AbortSignal): Promise<void> {
  let shown: { readonly view: string; readonly progress: Progress } | undefined;
  try {
    for (;;) {
      await sleep(POLL_MS, undefined, { signal });
      const { builds } = await session.status(signal);
      // Views are built one after another.
      const build = builds.find(({ share }) => share < 1) ?? builds.at(-1);
      if (build?.view !== shown?.view) {
        shown?.progress.close();
        shown = build && { view: build.view, progress: new Progress(`building ${build.view}`, "share") };
      }
      if (build) shown?.progress.update(build.share);
    }
  } finally {
    shown?.progress.close();
  }
}
