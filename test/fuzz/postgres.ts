import { Duplex } from "node:stream";
import { expect, test, vi } from "vitest";
import { send, started } from "../postgres/support.ts";
import { Dice } from "../support/dice.ts";
import { mutated, seeds } from "./support.ts";

// The sockets here are streams, whose user no system can tell.
vi.mock("../../shared/wire/transport/socket-users.ts", async (original) => {
  const users = await original();
  return { ...users, peerUser: async () => users.OWN_USER };
});

const hex = (digits) => Buffer.from(digits.replaceAll(" ", ""), "hex");
const BINARY = [
  [20, "0000000000000001"],
  [701, "3ff0000000000000"],
  [1082, "00000001"],
  [1184, "0000000000000001"],
  [1186, "0000000000000001 00000001 00000000"],
  [1700, "0002 0000 0000 0001 0001 1388"],
  [1016, "00000001 00000000 00000014 00000001 00000001 00000008 0000000000000001"],
];
const COPY_HEADER = Buffer.from("PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0", "latin1");

const CONVERSATIONS = [
  [
    send.query(
      "SET TIME ZONE 'UTC'; BEGIN READ ONLY; DECLARE c CURSOR FOR VALUES (1), (2); FETCH 1 c; SAVEPOINT s; ROLLBACK",
    ),
  ],
  [
    send.query(
      "SELECT E'\\x41', $$a$$ ~ '^a+$', 1 = ANY ('{1,\"2\"}'), (ARRAY[1])[1], 'int8'::regtype; COPY (VALUES ('a')) TO STDOUT CSV",
    ),
  ],
  [
    send.parse("SELECT $1 + 1, $2", [0, 25], "s"),
    send.describe("S", "s"),
    send.bind(["1", null], { name: "s", portal: "p", results: [1, 0] }),
    send.describe("P", "p"),
    send.execute(1, "p"),
    send.close("P", "p"),
    send.flush,
    send.sync,
  ],
  [
    send.parse(
      `SELECT ${BINARY.map((_, i) => `$${i + 1}`)}`,
      BINARY.map(([oid]) => oid),
    ),
    send.bind(
      BINARY.map(([, digits]) => hex(digits)),
      { formats: [1], results: [1] },
    ),
    send.execute(),
    send.sync,
  ],
  [
    send.query("BEGIN"),
    send.parse("INSERT INTO t VALUES ($1, $2)"),
    ...[1, 2].flatMap((n) => [send.bind([`${n}`, "x"]), send.execute()]),
    send.sync,
  ],
  [send.query("BEGIN; COPY t FROM STDIN CSV HEADER"), send.data('a,b\n1,"x'), send.data('"""\n2,\n\\.\n'), send.done],
  [send.query("BEGIN; COPY t FROM STDIN"), send.data("1\t\\101\\n\n2\t\\N\n"), send.fail("no")],
  [
    send.query("BEGIN; COPY t FROM STDIN BINARY"),
    send.data(COPY_HEADER),
    send.data(hex("0002 00000008 0000000000000001 00000001 78 ffff")),
    send.done,
  ],
];

const SCRAM = [
  send.other("p", Buffer.from("SCRAM-SHA-256\0\0\0\0\x0cn,,n=,r=abcd")),
  send.other("p", Buffer.from(`c=biws,r=abcd,p=${"A".repeat(43)}=`)),
];

/** Has the server read `bytes`, and hangs up once it has nothing more to say. Gives what it said. */
async function converse(server, bytes, dice) {
  const said = [];
  const socket = new Duplex({ read() {}, write: (part, _, done) => done(void said.push(part)) });
  const serving = server.accept(socket).then(() => socket.destroy());
  for (let at = 0; at < bytes.length; ) socket.push(bytes.subarray(at, (at += dice.pick([7, 100, 1000]))));
  for (let quiet = 0, count = 0; quiet < 3 && !socket.destroyed; count = said.length) {
    await new Promise(setImmediate);
    quiet = count === said.length ? quiet + 1 : 0;
  }
  socket.destroy();
  await serving;
  return Buffer.concat(said).toString("latin1");
}

/** A message may keep its true length, so that the damage reaches what reads its body. */
function damaged(messages, dice) {
  if (dice.chance(0.3)) return mutated(Buffer.concat(messages), dice);
  const place = dice.int(1, messages.length - 1);
  const own = messages[place];
  if (dice.chance(0.1))
    return Buffer.concat([messages[0], ...dice.shuffled([...messages.slice(1), ...dice.pick(CONVERSATIONS)])]);
  return Buffer.concat(messages.with(place, send.other(own.subarray(0, 1), mutated(own.subarray(5), dice))));
}

test.each(seeds(1))(
  "5,000 damaged conversations end only their own connections, and leave nothing behind (seed %i)",
  async (seed) => {
    const dice = new Dice(seed);
    const { cluster, server, db, faults } = await started("CREATE TABLE t (a BIGINT, b TEXT)");
    const locked = await started(undefined, { tokens: { read: "r".repeat(32), write: "w".repeat(32) } });
    for (const messages of CONVERSATIONS)
      expect(await converse(server, Buffer.concat([send.startup(), ...messages]), dice)).not.toMatch(
        /SERROR\0(?!C57014)|SFATAL/,
      );
    for (let i = 0; i < 5000; i++) {
      const isLocked = i % 10 === 0;
      const bytes = damaged(
        [send.startup({ user: "u", options: "-c jit=on" }), ...(isLocked ? SCRAM : dice.pick(CONVERSATIONS))],
        dice,
      );
      const said = await converse(isLocked ? locked.server : server, bytes, dice);
      if (isLocked) expect(said).not.toContain("R\0\0\0\b\0\0\0\0");
      expect([...faults, ...locked.faults], bytes.toString("hex")).toEqual([]);
    }
    const { requests, context, committer } = cluster.coordinator.database;
    await expect
      .poll(() => [requests.open.size, committer.collector.readers.size, server.sessions.size, server.channels.size])
      .toEqual([0, 0, 1, 1]);
    expect([...context.memory.shares.values()].filter(({ owner }) => owner.isAlive)).toEqual([]);
    expect(await db.texts("SELECT 1")).toEqual([["1"]]);
  },
);
