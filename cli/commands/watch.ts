import { RETRY_PATIENCE_MS } from "../../client/retry.ts";
import { type WatchOptions, watchView } from "../../client/watch.ts";
import type { Target } from "../options.ts";
import { inert, note } from "../print.ts";
import { withExistingSession } from "../target.ts";

export function watch(view: string, options: Target & WatchOptions): Promise<void> {
  return withExistingSession(options, async (session) => {
    const stop = new AbortController();
    for (const name of ["SIGINT", "SIGTERM"]) process.once(name, () => stop.abort());
    const onRetry = (why: string): void => note(`${why}; trying again for up to ${RETRY_PATIENCE_MS / 1000} s`);
    for await (const changes of watchView(session, view, { ...options, signal: stop.signal }, onRetry)) {
      const text = changes.map((change) => `${JSON.stringify(change)}\n`).join("");
      // It fails once its reader, such as `head`, has had enough.
      if (await new Promise((resolve) => process.stdout.write(process.stdout.isTTY ? inert(text) : text, resolve)))
        return;
    }
  });
}
