import { crc32 } from "node:zlib";
import { expect, test } from "vitest";
import { decodeFrame, encodeFrame } from "../../shared/wire/transport/frame.ts";
import { TestCluster } from "../support/cluster.ts";
import { Dice } from "../support/dice.ts";
import { mutated, outcomeOf, SAMPLE, SAMPLE_QUERIES, seeds, withOnePart } from "./support.ts";

const WRONG = [undefined, null, -1, 0.5, Number.NaN, Infinity, 2 ** 60, 1n, true, [], {}, new Map(), new Uint8Array(3)];

/** A cluster that has done some work, and the packets that it took. */
async function recorded(seed) {
  const cluster = await TestCluster.start({ nodes: 2, seed });
  const sent = [];
  cluster.network.onSend = ({ from, to, bytes: _, ...message }) => message.kind && sent.push({ from, to, message });
  await cluster.sql(SAMPLE);
  cluster.network.onSend = undefined;
  return { cluster, sent };
}

function withChecksum(frame) {
  if (frame.length > 8) frame.writeUInt32LE(crc32(frame.subarray(8)), 4);
  return frame;
}

test.each(seeds(2))("2,000 mutated frames decode or are refused, whatever their checksums (seed %i)", async (seed) => {
  const dice = new Dice(seed);
  const frames = (await recorded(seed)).sent.map(encodeFrame);
  for (let i = 0; i < 1000; i++) {
    const frame = dice.pick(frames);
    const damaged = mutated(frame, dice);
    const { error } = await outcomeOf(damaged.toString("base64"), () => decodeFrame(damaged));
    expect(error === undefined).toBe(damaged.equals(frame));
    await outcomeOf(damaged.toString("base64"), () => decodeFrame(withChecksum(damaged)));
  }
});

test.each(seeds(4))("a cluster goes on after 500 frames with wrong values (seed %i)", async (seed) => {
  const dice = new Dice(seed);
  const { cluster, sent } = await recorded(seed);
  const expected = await Promise.all(SAMPLE_QUERIES.map((sql) => cluster.rows(sql)));
  const peer = await cluster.network.bind("peer");
  for (let i = 0; i < 500; i++) {
    const { from, to, message } = dice.pick(sent);
    const link = dice.int(1, 2 ** 40);
    const probe = { tick: 1, end: 1 };
    // A request for a method that there is would be well-formed, and is trusted.
    const method = dice.pick(["none", "constructor", "__proto__", "valueOf"]);
    const envelope = dice.pick([
      { ...message, method },
      { kind: "error", job: 0, call: 1, code: "none", message: "" },
    ]);
    const packet = dice.pick([
      { kind: "message", from, link, first: 0, number: 0, message: envelope, receipt: { link, next: 1 } },
      { kind: "message", from, link, first: 0, number: 0, message: envelope },
      { kind: "probe", from, link, first: 0, probe },
      { kind: "receipt", from, receipt: { link, next: 1 }, probe },
    ]);
    const frame = encodeFrame(withOnePart(packet, dice, () => dice.pick(WRONG)));
    peer.send(to, dice.chance(0.2) ? withChecksum(mutated(frame, dice)) : frame);
    if (i % 100 === 50) await cluster.sql("UPDATE A SET r = r");
  }
  await cluster.settle();
  await cluster.sql("UPDATE A SET s = s");
  expect(await Promise.all(SAMPLE_QUERIES.map((sql) => cluster.rows(sql)))).toEqual(expected);
  expect(await cluster.differences()).toBe(0);
});

test("wrong numbers on a link that is in use do not stall it", async () => {
  const { cluster } = await recorded(1);
  const peer = await cluster.network.bind("peer");
  const { outboxes, address: from } = cluster.coordinator.database.members.rpc.links;
  for (const [to, { link }] of outboxes) {
    for (const wrong of [Number.NaN, Infinity, 2 ** 40 + 0.5, "x"])
      peer.send(to, encodeFrame({ kind: "probe", from, link, first: wrong, probe: { tick: 1, end: 1 } }));
    for (const next of [Infinity, 2 ** 40])
      peer.send(from, encodeFrame({ kind: "receipt", from: to, receipt: { link, next } }));
  }
  await cluster.settle();
  expect((await cluster.sql("DELETE FROM A")).batch.rows).toBe(6);
});
