import type { IncomingMessage } from "node:http";
import { hasCode } from "../shared/base/errors.ts";
import { NDJSON_TYPE } from "../shared/data/source.ts";
import type { Change } from "../shared/wire/protocol/api.ts";
import { whileUnavailable } from "./retry.ts";
import type { Session } from "./session.ts";

export interface WatchOptions {
  /** The last version that is not wanted. 0 begins with a snapshot. By default the latest version. */
  readonly since?: number;
  /** With `false` it ends at the latest version, and does not wait for more. */
  readonly follow?: boolean;
  /** Ends the watch. */
  readonly signal?: AbortSignal;
}

/**
 * Limits the resumptions without progress, so that a cluster that accepts each request and then fails is not asked for
 * ever.
 */
const MOST_RESUMPTIONS = 5;

/**
 * A view's changes, some at a time. If the cluster goes away between two versions, it resumes when that is back.
 * Within a version it fails instead, as the caller has had some of its rows.
 */
export async function* watchView(
  session: Session,
  view: string,
  { since, follow = true, signal }: WatchOptions,
  onRetry?: (why: string) => void,
): AsyncGenerator<Change[]> {
  const request = (): Promise<IncomingMessage> => {
    signal?.throwIfAborted();
    const query = new URLSearchParams({ follow: String(follow), ...(since !== undefined && { since: String(since) }) });
    const path = `/v1/views/${encodeURIComponent(view)}/changes?${query}`;
    return session.http.stream({ path, accept: NDJSON_TYPE, signal });
  };
  // The lost connection counts as the first failed attempt, so that the user is told of it and the wait starts there.
  const resume = (loss: unknown): Promise<IncomingMessage> =>
    whileUnavailable(
      (isRepeat) => (isRepeat ? request() : Promise.reject(loss)),
      (why) => signal?.aborted || onRetry?.(why),
    );
  let [isMidVersion, resumptions] = [false, 0];
  try {
    for (let response = await request(); ; ) {
      since = Number(response.headers["arrayview-version"]);
      try {
        for await (const changes of changesIn(session.http.bytesOf(response))) {
          const last = changes.findLast((change) => "commit" in change);
          if (last) [since, resumptions] = [last.version, 0];
          isMidVersion = last !== changes.at(-1);
          yield changes;
        }
        return;
      } catch (error) {
        if (!hasCode(error, "unavailable") || isMidVersion || ++resumptions > MOST_RESUMPTIONS) throw error;
        response = await resume(error);
      }
    }
  } catch (error) {
    if (!signal?.aborted) throw error;
  }
}

async function* changesIn(bytes: AsyncIterable<Uint8Array>): AsyncGenerator<Change[]> {
  const decoder = new TextDecoder();
  let rest = "";
  for await (const part of bytes) {
    const text = decoder.decode(part, { stream: true });
    const end = text.lastIndexOf("\n");
    if (end < 0) rest += text;
    if (end < 0) continue;
    const changes: Change[] = JSON.parse(`[${(rest + text.slice(0, end)).replaceAll("\n", ",")}]`);
    rest = text.slice(end + 1);
    yield changes;
  }
}
