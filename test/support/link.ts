import { once } from "node:events";
import { connect, createServer } from "node:net";
import { onTestFinished } from "vitest";

/** A TCP proxy to a port on loopback, which can be frozen or cut. It goes when the test ends. */
export class Link {
  /** Sees the bytes that go to the server, before they do. */
  onRequest = undefined;
  #sockets = new Set();
  #held = { requests: undefined, replies: undefined };
  #isCut = false;

  static async to(port) {
    const link = new Link();
    const server = createServer((client) => link.#join(client, port)).listen(0, "127.0.0.1");
    await once(server, "listening");
    link.port = server.address().port;
    onTestFinished(() => {
      link.cut();
      server.close();
    });
    return link;
  }

  #join(client, port) {
    if (this.#isCut) return void client.destroy();
    const server = connect(port, "127.0.0.1");
    for (const [from, to, way] of [
      [client, server, "requests"],
      [server, client, "replies"],
    ]) {
      const pass = (action) => (this.#held[way] ? this.#held[way].push(action) : action());
      this.#sockets.add(from);
      from.on("data", (bytes) => {
        if (way === "requests") this.onRequest?.(bytes);
        pass(() => to.write(bytes));
      });
      from.on("error", () => undefined);
      from.on("close", () => pass(() => to.end()));
    }
  }

  /** Holds back all that is sent, even the end of a connection. */
  freeze(ways = ["requests", "replies"]) {
    for (const way of ways) this.#held[way] ??= [];
  }

  /** Breaks every connection, and takes no more. */
  cut() {
    this.#isCut = true;
    for (const socket of this.#sockets) socket.destroy();
  }

  /** Delivers what was held back, and works again. */
  mend() {
    const held = Object.values(this.#held).flatMap((actions) => actions ?? []);
    this.#held = {};
    this.#isCut = false;
    for (const action of held) action();
  }
}
