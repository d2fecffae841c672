import { once } from "node:events";
import { createServer } from "node:http";
import { connect } from "node:net";
import { buffer } from "node:stream/consumers";
import { onTestFinished } from "vitest";

/**
 * A proxy that speaks HTTP/1.0 to the server at `url`, and takes every end of that connection for the end of the reply.
 * It passes on no length, and no more than `mostBytes` of a body. It goes when the test ends.
 */
export async function oldProxy(url) {
  const { host, hostname, port } = new URL(url);
  const proxy = { mostBytes: Infinity };
  const server = createServer(async (request, response) => {
    const body = await buffer(request);
    const { connection, "transfer-encoding": _, ...kept } = request.headers;
    const headers = Object.entries({ ...kept, host, "content-length": body.length });
    const upstream = connect(port, hostname).on("error", () => undefined);
    upstream.write(
      `${request.method} ${request.url} HTTP/1.0\r\n${headers.map((pair) => `${pair.join(": ")}\r\n`).join("")}\r\n`,
    );
    upstream.write(body);
    let [head, left] = [Buffer.alloc(0), proxy.mostBytes];
    upstream.on("data", (bytes) => {
      let rest = bytes;
      if (!response.headersSent) {
        head = Buffer.concat([head, bytes]);
        const end = head.indexOf("\r\n\r\n");
        if (end < 0) return;
        const [status, ...lines] = head.toString("latin1", 0, end).split("\r\n");
        const passed = lines.filter((line) => !/^(connection|content-length):/i.test(line));
        response.writeHead(
          Number(status.split(" ")[1]),
          Object.fromEntries(passed.map((line) => line.split(/: (.*)/, 2))),
        );
        rest = head.subarray(end + 4);
      }
      response.write(rest.subarray(0, left));
      if ((left -= rest.length) <= 0) upstream.destroy();
    });
    upstream.on("close", () => response.end());
    response.on("close", () => upstream.destroy());
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  return Object.assign(proxy, { url: `http://127.0.0.1:${server.address().port}` });
}
