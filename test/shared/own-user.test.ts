/** With no secrets, a cluster and its folder belong to the user who runs it. */
import { once } from "node:events";
import {
  chmodSync,
  chownSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { connect as connectTcp, createServer } from "node:net";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { connect, open } from "../../dist/client/index.js";
import { listeningUsers, OWN_USER, peerUser } from "../../shared/wire/transport/socket-users.ts";
import {
  arrayviewAsOtherUser,
  asOtherUser,
  CAN_CHANGE_USER,
  OTHER_USER,
  otherUsersFolder,
} from "../support/other-user.ts";
import { arrayview, scratch, server, up } from "../support/processes.ts";

const eventually = (read) => expect.poll(read, { timeout: 30_000 });
const IS_LINUX = process.platform === "linux";
const HAS_IPV6 = Object.values(networkInterfaces()).some((all) => all.some(({ address }) => address === "::1"));
const ANY_PORTS = ["--port", "0", "--listen", "tcp://127.0.0.1:*"];

const pathsIn = (folder) => [folder, ...readdirSync(folder, { recursive: true }).map((name) => join(folder, name))];
const openToOthers = (folder) =>
  pathsIn(folder).filter((path) => statSync(path, { throwIfNoEntry: false })?.mode & 0o077);

function start(args) {
  const running = server(args);
  onTestFinished(() => running.stop());
  return running;
}

async function addressOf(log) {
  await eventually(log).toContain("waiting for nodes");
  return /tcp:[^"]+/.exec(log())[0];
}

describe.skipIf(!IS_LINUX)("the user at the other end of a socket", () => {
  async function connected(listen, host) {
    const listener = createServer({ allowHalfOpen: true }).listen(0, listen);
    await once(listener, "listening");
    const caller = connectTcp(listener.address().port, host);
    const [[accepted]] = await Promise.all([once(listener, "connection"), once(caller, "connect")]);
    onTestFinished(() => {
      for (const socket of [caller, accepted]) socket.destroy();
      listener.close();
    });
    return { caller, accepted: accepted.on("error", () => {}) };
  }

  test.for([
    ["127.0.0.1", "127.0.0.1"],
    ["127.8.9.10", "127.8.9.10"],
    ["127.0.0.1", "::ffff:127.0.0.1"],
    ["::ffff:127.0.0.1", "127.0.0.1"],
    ["::1", "::1"],
  ])("is known from both ends, for a listener at %s and a call to %s", async ([listen, host], { skip }) => {
    skip(!HAS_IPV6 && (listen + host).includes(":"));
    const { caller, accepted } = await connected(listen, host);
    expect(await Promise.all([peerUser(accepted), peerUser(caller), listeningUsers(caller)])).toEqual([
      OWN_USER,
      OWN_USER,
      [OWN_USER],
    ]);
  });

  test("is known once it has finished sending, but not once it has closed, when Linux lists it as root's", async () => {
    for (const [how, user] of [
      ["end", OWN_USER],
      ["destroy", undefined],
      ["resetAndDestroy", undefined],
    ]) {
      const { caller, accepted } = await connected("127.0.0.1", "127.0.0.1");
      expect(accepted.remotePort).toBe(caller.localPort);
      caller[how]();
      await new Promise((resolve) => accepted.on("end", resolve).on("close", resolve).resume());
      expect(await peerUser(accepted), how).toBe(user);
    }
  });
});

describe.skipIf(!CAN_CHANGE_USER)("another user (needs root)", () => {
  test("gets a 401 that says what to do, as does a proxy, and the cluster's own user gets in", async () => {
    const folder = scratch(onTestFinished);
    chmodSync(folder, 0o755);
    const db = await open(folder, { nodes: 1 });
    onTestFinished(db.close);
    await db.sql("CREATE ARRAY A <v:int> [i]");
    const { status, stderr } = await arrayviewAsOtherUser(["sql", "--url", db.url, "DROP ARRAY A"]).ended;
    expect(status).toBe(1);
    expect(stderr).toMatch(/^error \(unauthorized\): .* not user 54321; .*arrayview secrets DIR/);

    for (const command of ["status", "doctor"])
      expect((await arrayviewAsOtherUser([command, "--dir", folder]).ended).stderr).toMatch(
        /^error \(unauthorized\): .* is not yours.* --url and a token/,
      );

    const forwarded = await fetch(`${db.url}/v1/status`, { headers: { "x-forwarded-for": "192.0.2.1" } });
    expect([forwarded.status, (await forwarded.json()).error.message]).toEqual([
      401,
      expect.stringContaining("a proxy"),
    ]);
    expect((await (await fetch(`${db.url}/v1/status`)).json()).arrays).toMatchObject([{ name: "A" }]);
  });

  test("cannot add a node to our cluster, which our own user can", async () => {
    const coordinator = start(["coordinator", "--dir", scratch(onTestFinished), ...ANY_PORTS]);
    const joining = ["node", "--coordinator", await addressOf(coordinator.log)];
    const theirs = arrayviewAsOtherUser([...joining, "--id", "theirs", "--dir", otherUsersFolder()]);
    await eventually(coordinator.log).toContain("refused a process of user 54321");
    await eventually(() => theirs.output.stderr).toContain(
      "it is a process of user 0; processes of several users need",
    );
    start([...joining, "--id", "ours", "--dir", scratch(onTestFinished)]);
    const db = await connect(await coordinator.url());
    onTestFinished(db.close);
    expect((await db.status()).nodes).toMatchObject([{ id: "ours" }]);
  });

  test("who listens at a cluster's port is sent nothing by a client or a node", async () => {
    const listening = `const server = require("node:net").createServer((socket) => {
      socket.on("error", () => {}).on("data", (bytes) => { process.stderr.write(bytes); socket.write("ipc://@x y\\n"); });
    }).listen(0, "127.0.0.1", () => console.log(server.address().port));`;
    const { output } = asOtherUser(["-e", listening]);
    await eventually(() => output.stdout).toMatch(/\n/);
    const place = `127.0.0.1:${output.stdout.trim()}`;
    await expect(connect(`http://${place}`)).rejects.toMatchObject({
      code: "unauthorized",
      message: expect.stringContaining("is held by a process of user 54321"),
    });
    const node = start(["node", "--id", "n1", "--dir", scratch(onTestFinished), "--coordinator", `tcp://${place}`]);
    await eventually(node.log).toContain("it is a process of user 54321");
    expect(output.stderr).toMatch(/^(arrayview\n)+$/);
  });

  test("is told whose folder it is, and may use a volume of root's", async () => {
    const theirs = scratch(onTestFinished);
    chownSync(theirs, OTHER_USER + 1, OTHER_USER + 1);
    chmodSync(theirs, 0o777);
    const refused = await arrayviewAsOtherUser(["sql", "--dir", theirs, "SHOW ARRAYS"]).ended;
    expect(refused.stderr).toMatch(/^error \(unauthorized\): .* is not yours/);
    expect(readdirSync(theirs)).toEqual([]);

    const volume = scratch(onTestFinished);
    chmodSync(volume, 0o777);
    expect(await arrayviewAsOtherUser(["sql", "--dir", volume, "SHOW ARRAYS"]).ended).toMatchObject({ status: 0 });
    expect(openToOthers(volume)).toEqual([volume]);
  });
});

describe("files", () => {
  test("of a data folder and a backup are private, and a folder that was not is closed when it opens", async () => {
    const [data, backup] = ["data", "backup"].map((name) => join(scratch(onTestFinished), name));
    const db = await open(data, { nodes: 1 });
    onTestFinished(db.close);
    await db.sql("CREATE ARRAY A <v:int> [i]; INSERT INTO A VALUES (1, 7)");
    expect((await arrayview(["backup", "--dir", data, backup])).status).toBe(0);
    expect([data, backup].flatMap(openToOthers)).toEqual([]);
    await db.close();

    const notes = join(data, "notes.txt");
    writeFileSync(notes, "");
    for (const path of pathsIn(data)) chmodSync(path, statSync(path).isFile() ? 0o644 : 0o755);
    expect((await arrayview(["sql", "--dir", data, "--format", "csv", "SELECT v FROM A"])).stdout).toBe("v\n7\n");
    expect(openToOthers(data)).toEqual([notes]);
  });
});

test.skipIf(!IS_LINUX)("a token or a catalog's URL does not stay among a process's arguments", async () => {
  const silent = createServer((socket) => socket.on("error", () => {}).resume()).listen(0, "127.0.0.1");
  await once(silent, "listening");
  onTestFinished(() => void silent.close());
  const place = `127.0.0.1:${silent.address().port}`;
  for (const args of [
    ["status", "--url", `http://${place}`, "--token", "hush"],
    ["coordinator", "--dir", scratch(onTestFinished), `--catalog=postgres://me:hush@${place}/db`],
  ]) {
    const { pid } = start(args);
    await once(silent, "connection");
    const shown = readFileSync(`/proc/${pid}/cmdline`, "utf8");
    expect(shown).toContain(args[0]);
    expect(shown).not.toContain("hush");
  }
});

test("where the system cannot say who is calling, up leaves a token for clients with --dir", async () => {
  const folder = scratch(onTestFinished);
  const [data, preload] = [join(folder, "data"), join(folder, "no-tables.cjs")];
  writeFileSync(
    preload,
    `const fs = require("node:fs/promises");
     const { readFile } = fs;
     fs.readFile = (path, ...rest) => readFile(String(path).startsWith("/proc/net/") ? "/dev/null" : path, ...rest);`,
  );
  vi.stubEnv("NODE_OPTIONS", `--require ${preload}`);
  onTestFinished(() => void vi.unstubAllEnvs());
  mkdirSync(data);
  const cluster = await up(data, ["--nodes", "1"]);
  onTestFinished(() => cluster.stop());

  const tokenFile = join(data, "local-secrets", "write.token");
  expect(cluster.log()).toContain(tokenFile);
  expect((await fetch(`${cluster.url}/v1/status`)).status).toBe(401);
  const authorization = `Bearer ${readFileSync(tokenFile, "utf8").trim()}`;
  expect((await fetch(`${cluster.url}/v1/status`, { headers: { authorization } })).status).toBe(200);
  const db = await open(data);
  await db.sql("CREATE ARRAY A <v:int> [i]; INSERT INTO A VALUES (1, 7)").finally(db.close);
  expect((await arrayview(["doctor", "requests", "--dir", data])).stdout).toContain("CREATE ARRAY A");
  expect(openToOthers(data)).toEqual([]);
  await cluster.stop();
  expect(existsSync(tokenFile)).toBe(false);

  expect((await arrayview(["sql", "--dir", data, "--format", "csv", "SELECT v FROM A"])).stdout).toBe("v\n7\n");
  expect((await arrayview(["coordinator", "--dir", join(folder, "c"), ...ANY_PORTS])).stderr).toMatch(
    /^error \(unauthorized\): this system cannot say which user is calling/,
  );
});
