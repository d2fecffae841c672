import { once } from "node:events";
import { Agent, type AgentOptions, type ClientRequestArgs } from "node:http";
import { connect, type Socket } from "node:net";
import type { Duplex } from "node:stream";
import { fail } from "../shared/base/errors.ts";
import { describeUser, listeningUsers, peerUser } from "../shared/wire/transport/socket-users.ts";

const ROOT = 0;

/**
 * For plain HTTP to a cluster on this machine. While the cluster is down any user can listen at its port, so a
 * connection is used only if it leads to `user`, or to root, who can read everything anyway.
 */
export class LoopbackAgent extends Agent {
  constructor(
    private readonly user: number,
    options: AgentOptions,
  ) {
    super(options);
  }

  override createConnection(
    { host, port }: ClientRequestArgs,
    done: (error: Error | null, socket: Duplex) => void,
  ): undefined {
    const socket = connect({ host: host ?? undefined, port: Number(port), noDelay: true });
    // Until the request has the socket, `check` is what reports its errors.
    socket.on("error", () => undefined);
    this.check(socket).then(
      () => done(null, socket),
      (error) => done(error, socket.destroy()),
    );
  }

  private async check(socket: Socket): Promise<void> {
    await once(socket, "connect");
    const listeners = await listeningUsers(socket);
    // A process may have stopped listening once it had accepted us.
    const users = listeners.length > 0 ? listeners : [await peerUser(socket)];
    const stranger = users.find((user) => user !== undefined && user !== this.user && user !== ROOT);
    if (stranger !== undefined)
      fail(
        "unauthorized",
        `port ${socket.remotePort} is held by a process of ${describeUser(stranger)}, so nothing was sent; ` +
          "to use another user's cluster or proxy, give its URL and a token, with --token-file or ARRAYVIEW_TOKEN",
      );
    if (!socket.writable) throw socket.errored ?? new Error("it hung up");
  }
}
