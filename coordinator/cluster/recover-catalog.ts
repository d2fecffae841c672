/**
 * Brings a lost catalog back from the nodes' copies, if they can prove that it has the last commit.
 *
 * Take the copy that has the latest record. A commit after that would have gone to nodes which this copy lists, so the
 * proof is that all of those answer, and have a copy. The last record itself counts only if each of them has it:
 *
 *     n1   … 7  8          8 is on both, so it may have been acknowledged, and stands
 *     n2   … 7  8
 *
 *     n1   … 7  8          n2 lacks 8, so 8 never committed, and the catalog ends with 7
 *     n2   … 7
 */

import { ArrayViewError, messageOf } from "../../shared/base/errors.ts";
import type { Clock } from "../../shared/base/runtime/clock.ts";
import type { CopyRecord } from "../../shared/wire/protocol/catalog-copy.ts";
import type { Heartbeat } from "../../shared/wire/protocol/membership.ts";
import { NO_JOB } from "../../shared/wire/transport/rpc.ts";
import { Catalog, commitReader, settingsOf } from "../catalog/index.ts";
import type { Members } from "./members.ts";

/** How long it waits for the nodes that it needs, and for each part of a copy. */
const PATIENCE_MS = 10_000;
const LINE_FEED = 0x0a;

type Holder = Heartbeat & { readonly catalogFloor: number };

/** The catalog, or else why it cannot be had, in words. */
type Recovery = { readonly found: Catalog } | { readonly obstacle: string };

export async function recoverCatalog(members: Members, clock: Clock): Promise<Recovery> {
  const holders = new Map<string, Holder>();
  const stopListening = members.events.on("heartbeat", ({ catalogFloor, ...heartbeat }) => {
    if (catalogFloor !== undefined) holders.set(heartbeat.id, { ...heartbeat, catalogFloor });
  });
  let outcome: Recovery = { obstacle: "no node answers" };
  let latest: readonly CopyRecord[] = [];
  const deadlineMs = clock.now() + PATIENCE_MS;
  for (; "obstacle" in outcome && clock.now() < deadlineMs && !members.isStopped; await members.changed()) {
    const floor = Math.max(...[...holders.values()].map(({ catalogFloor }) => catalogFloor));
    for (const holder of [...holders.values()].filter(({ catalogFloor }) => catalogFloor === floor)) {
      try {
        if (latest.at(-1)?.floor !== floor) latest = await recordsOf(holder, members, clock);
        const answering = new Map([...holders].filter(([, { cluster }]) => cluster === holder.cluster));
        outcome = provenBy(answering, latest);
        break;
      } catch (error) {
        outcome = { obstacle: `the copy on node ${holder.id} cannot be read: ${messageOf(error)}` };
      }
    }
  }
  stopListening();
  return outcome;
}

function provenBy(holders: ReadonlyMap<string, Holder>, records: readonly CopyRecord[]): Recovery {
  const last = records[records.length - 1];
  const [withLast, sure] = [records, last.after === last.floor ? records : records.slice(0, -1)].map(catalogOf);
  const silent = [...new Set([...sure.nodes, ...withLast.nodes])].filter((id) => !holders.has(id));
  if (silent.length > 0) return { obstacle: `node ${silent.join(", ")} may have later commits, and has shown no copy` };
  if ([...holders.values()].some(({ catalogFloor }) => catalogFloor > last.floor))
    return { obstacle: "the copies are changing" };
  const catalog = withLast.nodes.every((id) => holders.get(id)?.catalogFloor === last.floor) ? withLast : sure;
  const isCurrent = settingsOf(catalog)["cluster.replicas"] > 1;
  return isCurrent ? { found: catalog } : { obstacle: "the copies end where cluster.replicas became 1" };
}

/** A copy's records, less those that later ones have outdated. */
async function recordsOf({ address }: Holder, { rpc }: Members, clock: Clock): Promise<CopyRecord[]> {
  const records: CopyRecord[] = [];
  for (let count = 0; ; ) {
    const cancel = clock.after(PATIENCE_MS, () =>
      rpc.abandon(new ArrayViewError("unavailable", "it does not answer"), ({ to }) => to === address),
    );
    const some = await rpc.call(address, "readCatalog", count, NO_JOB).finally(cancel);
    if (some.length === 0) return records;
    count += some.length;
    for (const record of some) {
      if (records.at(-1)?.floor !== record.after) records.pop();
      records.push(record);
    }
  }
}

function catalogOf(records: readonly CopyRecord[]): Catalog {
  const catalog = new Catalog();
  const read = commitReader((commit) => catalog.apply(commit));
  for (const { lines } of records) {
    const bytes = Buffer.from(lines);
    for (let start = 0, end = 0; start < bytes.length; start = end + 1)
      read(bytes.toString("utf8", start, (end = bytes.indexOf(LINE_FEED, start))));
  }
  return catalog;
}
