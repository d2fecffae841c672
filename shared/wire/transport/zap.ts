import { type Context, Reply } from "zeromq";
import { messageOf } from "../../base/errors.ts";

/** `credentials` are the sender's CURVE key, or its name and password. */
export type Admission = (host: string, credentials: Buffer[]) => boolean;

/**
 * Decides who may connect to the inboxes of `context`, until the socket that it returns is closed. libzmq asks by its
 * authentication protocol, ZAP (RFC 27).
 */
export async function serveZap(context: Context, admits: Admission, warn: (why: string) => void): Promise<Reply> {
  const handler = new Reply({ context, linger: 0 });
  await handler.bind("inproc://zeromq.zap.01");
  const serve = async (): Promise<void> => {
    for await (const [version, request, _domain, host, _identity, _mechanism, ...credentials] of handler)
      await handler.send([version, request, admits(host.toString(), credentials) ? "200" : "400", "", "", ""]);
  };
  serve().catch((error) => handler.closed || warn(`senders can no longer be checked: ${messageOf(error)}`));
  return handler;
}
