import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { connect as connectTcp } from "node:net";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { pino } from "pino";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { Push } from "zeromq";
import { serveHttp } from "../../../coordinator/server/http/server.ts";
import { PATIENCE } from "../../../coordinator/server/http/slow-clients.ts";
import { connect } from "../../../dist/client/index.js";
import { readKeys } from "../../../shared/wire/secrets/folder.ts";
import { makeSecrets } from "../../../shared/wire/secrets/make.ts";
import { isLoopback, parseAddress } from "../../../shared/wire/transport/address.ts";
import { zeromqTransport } from "../../../shared/wire/transport/zeromq.ts";
import { TestCluster } from "../../support/cluster.ts";
import { arrayview, scratch, server, up } from "../../support/processes.ts";

const eventually = (read) => expect.poll(read, { timeout: 30_000 });
const TOKENS = { read: "r".repeat(32), write: "w".repeat(32) };

/** The HTTP server over a cluster in this process. `ask` gives "ok", or the code of the error. */
async function serve(settings = {}) {
  const cluster = await TestCluster.start({ nodes: 1 });
  await cluster.sql("CREATE ARRAY A <v:int> [i]");
  const http = await serveHttp(
    cluster.coordinator,
    { host: "127.0.0.1", port: 0, ...settings },
    pino({ enabled: false }),
  );
  onTestFinished(() => http.close());
  async function ask(route, headers = {}, body = undefined) {
    const [method, path] = route.split(" ");
    const type = body && { "content-type": typeof body === "string" ? "text/csv" : "application/json" };
    const outgoing = request(http.url + path, { method, headers: { ...type, ...headers }, agent: false });
    const [response] = await once(outgoing.end(typeof body === "object" ? JSON.stringify(body) : body), "response");
    return (await json(response)).error?.code ?? "ok";
  }
  return { cluster, ask, url: http.url, port: Number(new URL(http.url).port) };
}

describe("HTTP", () => {
  test("on loopback, a foreign Host or Origin is refused", async () => {
    const { ask, url } = await serve();
    for (const headers of [{}, { host: "localhost:9" }, { host: "[::1]:9" }, { origin: url }])
      expect(await ask("GET /v1/status", headers)).toBe("ok");
    for (const headers of [
      { host: "page.example" },
      { host: "127.0.0.1.page.example" },
      { host: "page.example@localhost" },
      { origin: "https://page.example" },
      { origin: "http://127.0.0.1:9" },
      { origin: "null" },
    ])
      expect(await ask("POST /v1/sql", headers, { sql: "DROP ARRAY A" })).toBe("unauthorized");
    expect(await ask("POST /v1/sql", {}, { sql: "DROP ARRAY A" })).toBe("ok");
  });

  test("every route to data needs a token, and the read-only one changes nothing", async () => {
    const { ask, cluster } = await serve({ tokens: TOKENS });
    const [reader, writer] = [TOKENS.read, TOKENS.write].map((token) => ({ authorization: `Bearer ${token}` }));
    for (const headers of [{}, { authorization: "Bearer w" }, { authorization: TOKENS.write }])
      for (const route of ["GET /v1/status", "GET /other"]) expect(await ask(route, headers)).toBe("unauthorized");

    const view = "CREATE ARRAY VIEW V AS SELECT COUNT(*) AS n FROM A GROUP BY v";
    expect(await ask("GET /v1/status", reader)).toBe("ok");
    expect(await ask("POST /v1/verify", reader, {})).toBe("ok");
    const reading = `SELECT * FROM A; SHOW ARRAYS; DESCRIBE A; EXPLAIN ANALYZE SELECT * FROM A; EXPLAIN ${view}`;
    expect(await ask("POST /v1/sql", reader, { sql: reading })).toBe("ok");

    const { version } = cluster.coordinator.status();
    for (const sql of [
      view,
      "CREATE ARRAY B <v:int> [i]",
      "ALTER ARRAY A ADD COLUMN w:int",
      "INSERT INTO A VALUES (1, 1)",
      "UPDATE A SET v = 1",
      "DELETE FROM A",
      "SET history.versions = 1",
      "SELECT * FROM missing; DROP ARRAY A",
    ])
      for (const route of ["POST /v1/sql", "POST /v1/%73ql?x"])
        expect(await ask(route, reader, { sql })).toBe("unauthorized");
    for (const route of ["POST /v1/arrays/A/batches", "POST /v1/other", "PUT /v1/sql"])
      expect(await ask(route, reader, "i,v\n1,1\n")).toBe("unauthorized");
    expect(cluster.coordinator.status().version).toBe(version);
    expect(await ask("POST /v1/arrays/A/batches", writer, "i,v\n1,1\n")).toBe("ok");
  });

  test("the dashboard's own files are public, and nothing else is", async () => {
    const { ask, url } = await serve({ tokens: TOKENS });
    for (const path of ["/", "/?x", "/dashboard.js", "/dashboard.css", "/icon.svg"]) {
      const { status, headers } = await fetch(url + path);
      expect([status, headers.get("x-content-type-options")]).toEqual([200, "nosniff"]);
      expect(headers.get("content-security-policy")).toMatch(/^default-src 'none';.*frame-ancestors 'none'/);
      expect(headers.get("content-security-policy")).not.toMatch(/unsafe|\*|:/);
    }
    for (const route of ["GET /metrics", "POST /", "GET //v1/status", "GET /dashboard.js/x", "GET /licences.txt"])
      expect(await ask(route)).toBe("unauthorized");
    expect(await ask("GET /", { host: "page.example" })).toBe("unauthorized");
    expect((await fetch(`${url}/metrics`, { headers: { authorization: `Bearer ${TOKENS.read}` } })).status).toBe(200);
  });

  test("a slow client is cut off, but a batch may take its time", async () => {
    const { port, url } = await serve({ tokens: TOKENS, patience: { ...PATIENCE, headersMs: 500, bodyMs: 500 } });
    const authorization = `Bearer ${TOKENS.write}`;
    const batch = request(`${url}/v1/arrays/A/batches`, {
      method: "POST",
      headers: { authorization, "content-type": "text/csv" },
    });
    await new Promise((sent) => batch.write("i,v\n1,1\n", sent));
    const head = "POST /v1/sql HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: 99\r\n";
    const stalled = ["", head, `${head}\r\n{`, `${head}Authorization: ${authorization}\r\n\r\n{`].map((text) => {
      const socket = connectTcp(port, "127.0.0.1").resume();
      socket.write(text);
      return socket;
    });
    await eventually(() => stalled.map(({ closed }) => closed)).toEqual([true, true, true, true]);
    const [response] = await once(batch.end("2,2\n"), "response");
    expect(await json(response)).toMatchObject({ rows: 2 });
  });

  test("connections past the cap are dropped", async () => {
    const { port, ask } = await serve({ patience: { ...PATIENCE, connections: 1 } });
    const first = connectTcp(port, "127.0.0.1");
    await once(first, "connect");
    await expect(ask("GET /v1/status")).rejects.toThrow();
    first.destroy();
    await eventually(() => ask("GET /v1/status")).toBe("ok");
  });
});

describe("between processes", () => {
  async function endpoint(options, address = "tcp://127.0.0.1:*") {
    const [heard, logged] = [[], []];
    const bound = await zeromqTransport(pino({}, { write: (line) => logged.push(line) }), options).bind(address);
    onTestFinished(() => bound.close());
    bound.onMessage((message) => heard.push(`${message}`));
    const send = (to, text) => bound.send(to, Buffer.from(text));
    return {
      address: bound.address,
      heard,
      send,
      log: () => logged.join(""),
      forget: (to) => bound.forget(to),
      close: () => bound.close(),
    };
  }

  /** The secrets of two clusters. */
  async function twoFolders() {
    const folder = scratch(onTestFinished);
    const [ours, theirs] = [join(folder, "ours"), join(folder, "theirs")];
    await makeSecrets(ours, ["n1"]);
    await makeSecrets(theirs, ["n1", "n2"]);
    return { ours, theirs };
  }

  test("a sender is heard only once its key is authorised, which needs no restart", async () => {
    const { ours, theirs } = await twoFolders();
    copyFileSync(join(ours, "coordinator.pub"), join(theirs, "coordinator.pub"));
    const coordinator = await endpoint({ keys: readKeys(ours, "coordinator") });
    const newcomer = await endpoint({ keys: readKeys(theirs, "n2") });
    newcomer.send(coordinator.address, "too early");
    await eventually(coordinator.log).toContain("is in no .pub file of our secrets");
    await eventually(newcomer.log).toContain("it refused our key; copy n2.pub");
    coordinator.send(newcomer.address, "too early");
    expect(coordinator.log()).toContain("our secrets have no n2.pub");

    copyFileSync(join(theirs, "n2.pub"), join(ours, "n2.pub"));
    newcomer.send(coordinator.address, "hello");
    coordinator.send(newcomer.address, "welcome");
    await eventually(() => [coordinator.heard, newcomer.heard]).toEqual([["hello"], ["welcome"]]);
  });

  test("nothing is sent to a listener with the wrong key, though it would admit us", async () => {
    const { ours, theirs } = await twoFolders();
    copyFileSync(join(ours, "n1.pub"), join(theirs, "n1.pub"));
    const other = await endpoint({ keys: readKeys(theirs, "coordinator") });
    const node = await endpoint({ keys: readKeys(ours, "n1") });
    node.send(other.address, "rows");
    await eventually(other.log).toContain("does not match our key");
    await eventually(node.log).toContain("its secrets differ from ours");
    expect(other.heard).toEqual([]);
  });

  test("nothing passes between a process with secrets and one without", async () => {
    const { ours } = await twoFolders();
    const secure = await endpoint({ keys: readKeys(ours, "coordinator") });
    const plain = await endpoint();
    await eventually(() => {
      plain.send(secure.address, "plain");
      secure.send(plain.address, "secure");
      return plain.log();
    }).toMatch(/^(?=.*cannot send to \S+ only one of the two)(?=.*refused a connection: only one of the two)/s);
    await eventually(secure.log).toMatch(/only one of the two processes has --secrets|its secrets differ from ours/);
    expect([secure.heard, plain.heard]).toEqual([[], []]);
  });

  test("an inbox on loopback takes nothing from a sender without ZeroMQ's greeting, such as a browser", async () => {
    const inbox = await endpoint();
    const socket = connectTcp(Number(parseAddress(inbox.address).port), "127.0.0.1").resume();
    socket.on("error", () => {});
    // As ZMTP 1.0 reads it, the P is the length of a first frame, and a message follows that.
    socket.write(`${"POST / HTTP/1.1\r\n".padEnd(81)}\x05\x00page`);
    await eventually(() => socket.closed).toBe(true);
    expect(inbox.heard).toEqual([]);
  });

  test("a process is known by the host name or the address that it advertises", async () => {
    const named = await endpoint({}, "tcp://localhost:*");
    const advertised = await endpoint({ advertise: "tcp://localhost:*" });
    for (const { address } of [named, advertised]) expect(address).toMatch(/^tcp:\/\/localhost:\d+$/);
    named.send(advertised.address, "there");
    advertised.send(named.address, "back");
    await eventually(() => [advertised.heard, named.heard]).toEqual([["there"], ["back"]]);
  });

  test("an inbox takes nothing from a sender that lacks its ticket's password", async () => {
    const inbox = await endpoint();
    const caller = connectTcp(Number(parseAddress(inbox.address).port), "127.0.0.1");
    caller.write("arrayview\n");
    const [ticket] = await once(caller, "data");
    const [address, password] = `${ticket}`.trim().split(" ");
    for (const [plainPassword, outcome] of [
      ["0".repeat(password.length), "handshake:error:auth"],
      [password, "handshake"],
    ]) {
      const sender = new Push({ plainUsername: "arrayview", plainPassword, linger: 0 });
      onTestFinished(() => sender.close());
      const shaken = new Promise((resolve) => sender.events.on(outcome, resolve));
      sender.connect(address);
      await Promise.all([sender.send(outcome), shaken]);
    }
    await eventually(() => inbox.heard).toEqual(["handshake"]);
  });

  test("a process that starts again at its port is reached again", async () => {
    const [sender, first] = [await endpoint(), await endpoint()];
    sender.send(first.address, "first");
    await eventually(() => first.heard).toEqual(["first"]);
    first.close();
    const second = await endpoint({}, first.address);
    await eventually(() => {
      sender.send(first.address, "second");
      return second.heard;
    }).toContain("second");
  });

  test("a name that is slow to resolve holds up only its own first message, and a host that moves is followed", async () => {
    const { ours } = await twoFolders();
    const keys = readKeys(ours, "coordinator");
    const asked = [];
    const resolver = (name) => new Promise((answer) => asked.push({ name, answer }));
    const [sender, peer] = [await endpoint({ keys, resolver }), await endpoint({ keys })];
    const named = peer.address.replace("127.0.0.1", "localhost");
    sender.send(named, "first by name");
    sender.send(named, "second by name");
    sender.send(peer.address, "by address");
    await eventually(() => peer.heard).toEqual(["by address"]);
    expect(asked).toMatchObject([{ name: "localhost" }]);
    asked.pop().answer("127.0.0.1");
    await eventually(() => peer.heard).toEqual(["by address", "first by name", "second by name"]);

    sender.forget(named);
    sender.send(named, "with no answer");
    await eventually(() => peer.heard).toContain("with no answer");

    const moved = await endpoint({ keys }, peer.address.replace("127.0.0.1", "127.0.0.2"));
    peer.close();
    await eventually(() => {
      asked.pop()?.answer("127.0.0.2");
      sender.send(named, "moved");
      return moved.heard;
    }).toContain("moved");
  });

  test("without secrets, nothing is sent to a peer off loopback", async () => {
    const [node, peer] = [await endpoint(), await endpoint()];
    node.send(peer.address.replace("127.0.0.1", "0.0.0.0"), "rows");
    expect(node.log()).toContain("it is not on loopback");
  });
});

describe("starting", () => {
  test("only loopback's own addresses and localhost are loopback", () => {
    const loopback = ["127.0.0.1", "127.9.9.9", "::1", "::ffff:127.0.0.1", "LocalHost"];
    const others = ["0.0.0.0", "*", "::", "", "0", "192.0.2.1", "127.0.0.1.example", "localhost.example"];
    expect([...loopback, ...others].filter(isLoopback)).toEqual(loopback);
  });

  test.each([
    "up --host 0.0.0.0",
    "coordinator --host ::",
    "coordinator --listen tcp://*:*",
    "node --id n1 --listen tcp://0.0.0.0:* --advertise tcp://127.0.0.1:*",
    "node --id n1 --coordinator tcp://0.0.0.0:0",
  ])("%s is refused without secrets", async (command) => {
    expect(await arrayview([...command.split(" "), "--dir", scratch(onTestFinished)])).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/^error \(unauthorized\): --.* is not on loopback.*arrayview secrets/),
    });
  });

  test.each(["up", "coordinator"])("%s off loopback needs TLS or --no-tls", async (command) => {
    const folder = scratch(onTestFinished);
    await makeSecrets(folder, ["n1", "n2"]);
    const args = [command, "--dir", join(folder, "data"), "--secrets", folder, "--host", "0.0.0.0", "--port", "0"];
    expect(await arrayview(args)).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/^error \(unauthorized\): --host 0.0.0.0 .* --tls-cert .* --no-tls/),
    });
    expect((await arrayview([...args, "--no-tls", "--tls-cert", "cert.pem"])).stderr).toContain("--no-tls cannot go");
    if (command !== "up") return;
    const running = server([...args, "--no-tls"]);
    onTestFinished(() => running.stop());
    const { port } = new URL(await running.url());
    expect((await fetch(`http://127.0.0.1:${port}/v1/status`)).status).toBe(401);
  });

  test("a wildcard needs an address to advertise", async () => {
    const folder = scratch(onTestFinished);
    await makeSecrets(folder, ["n1"]);
    const transport = zeromqTransport(pino({ enabled: false }), { keys: readKeys(folder, "n1") });
    for (const host of ["*", "0.0.0.0", "[::]"])
      await expect(transport.bind(`tcp://${host}:*`)).rejects.toThrow("give --advertise");
  });

  test("secrets makes private files, and later only those that are missing", async () => {
    const folder = join(scratch(onTestFinished), "secrets");
    const contents = () => readdirSync(folder).map((file) => [file, readFileSync(join(folder, file), "utf8")]);
    await arrayview(["secrets", folder]);
    const before = contents();
    expect(before.map(([file]) => statSync(join(folder, file)).mode & 0o777)).toEqual(Array(8).fill(0o600));
    expect((await arrayview(["secrets", folder, "n2", "n3"])).stdout).toBe(`${folder}/n3.key\n${folder}/n3.pub\n`);
    expect(contents()).toEqual(expect.arrayContaining(before));

    writeFileSync(join(folder, "write.token"), "\n");
    const { stderr } = await arrayview(["coordinator", "--dir", join(folder, "../c"), "--secrets", folder]);
    expect(stderr).toContain("write.token does not hold a token");
  });
});

describe("a cluster with secrets and TLS", () => {
  let removeFolder;
  const folder = scratch((remove) => (removeFolder = remove));
  const [secrets, cert, key] = ["secrets", "cert.pem", "key.pem"].map((name) => join(folder, name));
  const tokenOf = (kind) => readFileSync(join(secrets, `${kind}.token`), "utf8");
  let cluster;
  beforeAll(async () => {
    await makeSecrets(secrets, ["n1", "n2"]);
    const selfSigned = "req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1";
    execFileSync("openssl", [...selfSigned.split(" "), "-out", cert, "-keyout", key], { stdio: "ignore" });
    cluster = await up(join(folder, "data"), ["--secrets", secrets, "--tls-cert", cert, "--tls-key", key]);
  });
  afterAll(async () => {
    expect(await cluster.stop()).toBe(0);
    removeFolder();
  });

  test("the library needs the token and the certificate", async () => {
    const [token, ca] = [tokenOf("write"), readFileSync(cert, "utf8")];
    for (const options of [{ ca }, { token }])
      await expect(connect(cluster.url, options)).rejects.toMatchObject({ code: "unauthorized" });
    const db = await connect(cluster.url, { token, ca });
    onTestFinished(db.close);
    await db.sql("CREATE ARRAY A <v:int> [x=0,*,4]");
    await db.load(
      "A",
      Array.from({ length: 40 }, (_, x) => ({ x, v: x })),
    );
    const pairs = await db.sql("SELECT COUNT(*) FROM A a SIMILARITY JOIN A b ON a.x = b.x WITH SHAPE L1(1)");
    expect(pairs.rows).toEqual([[118]]);
  });

  test("commands take the token from the environment, a file or an option", async () => {
    const env = { ARRAYVIEW_URL: cluster.url, ARRAYVIEW_CA: cert, ARRAYVIEW_TOKEN: tokenOf("read") };
    const create = ["sql", "CREATE ARRAY IF NOT EXISTS B <v:int> [x]"];
    expect((await arrayview(["status", "--dir", join(folder, "data")], { env })).status).toBe(0);
    expect((await arrayview(create, { env })).stderr).toContain("error (unauthorized): the token is read-only");
    expect((await arrayview([...create, "--token", tokenOf("write")], { env })).status).toBe(0);
    expect((await arrayview([...create, "--token-file", join(secrets, "write.token")], { env })).status).toBe(0);
  });
});
