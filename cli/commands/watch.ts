import { constants } from "node:os";
import { type WatchOptions, watchView } from "../../client/watch.ts";
import type { Target } from "../options.ts";
import { noteRetry } from "../retry-note.ts";
import { toStdout } from "../sql/output.ts";
import { withExistingSession } from "../target.ts";

export function watch(view: string, options: Target & WatchOptions): Promise<void> {
  return withExistingSession(options, async (session) => {
    const stop = new AbortController();
    for (const name of ["SIGINT", "SIGTERM"] as const)
      process.once(name, () => {
        // A signal is how following ends, but it cuts short a watch that has an end of its own.
        if (options.follow === false) process.exitCode = 128 + constants.signals[name];
        stop.abort();
      });
    async function* lines(): AsyncGenerator<string> {
      for await (const changes of watchView(session, view, { ...options, signal: stop.signal }, noteRetry))
        yield changes.map((change) => `${JSON.stringify(change)}\n`).join("");
    }
    await toStdout(lines());
  });
}
