import { sumOf } from "../../../shared/base/collections.ts";
import { counted, roughDuration } from "../../../shared/data/values/amounts.ts";
import type { Finding } from "../../../shared/wire/protocol/doctor.ts";
import { finding } from "../causes.ts";
import { endOf, type Facts } from "../facts.ts";
import { advice } from "./advice.ts";

/** More nodes are advised only if the cluster has been busy for this share of the last `ms`. */
const BUSY = { share: 0.5, ms: 60_000 };
/** Fewer nodes are advised only if the cluster has been watched for this long. */
const IDLE_MS = 3_600_000;

/** Advises another number of nodes, by the recorded jobs. Only a running coordinator has that record. */
export function adviseNodeCount(facts: Facts): Finding[] {
  const { live, requests, dateMs, pulse } = facts;
  const ageMs = dateMs - (pulse?.coordinator.startDateMs ?? dateMs);
  const done = requests.filter((request) => request.state === "done" && endOf(request) > dateMs - BUSY.ms);
  // A request that waits for a node, or for its turn, keeps no processor busy.
  const busyMs = sumOf(done, ({ ms, clientMs, cpuMs }) => Math.min(ms - clientMs, cpuMs));
  const isBusy = ageMs >= BUSY.ms && busyMs >= BUSY.share * BUSY.ms;
  const skyline = isBusy || ageMs >= IDLE_MS ? live?.adviseNodes() : undefined;
  if (!skyline) return [];
  const { current, advised, sizes, spanMs } = skyline;
  const now = sizes.find(({ nodes }) => nodes === current);
  // A busy cluster sets its clients' pace, so it always seems to keep up.
  const then = isBusy
    ? sizes.findLast(({ nodes }) => nodes <= 2 * current)
    : sizes.find(({ nodes }) => nodes === advised);
  if (!now || !then) return [];
  const gain = now.busyMs / then.busyMs;
  const evidence = `the recorded jobs took ${roughDuration(now.busyMs)} of ${roughDuration(spanMs)} on ${counted(current, "node")}, and would take ${roughDuration(then.busyMs)} on ${then.nodes}`;
  if (then.nodes > current)
    return advice("wrong_node_count", "cluster", evidence, {
      gain,
      risk: "Each new node needs a processor of its own, and chunks are moved to it first.",
      statement: `arrayview up --nodes ${then.nodes}`,
    });
  if (then.nodes === current || spanMs < IDLE_MS) return [];
  const statement = facts.catalog.nodes
    .slice(then.nodes)
    .map((id) => `arrayview node drain ${shellWordOf(id)}`)
    .join(" && ");
  const risk = "It saves rent, not time, and the remaining nodes must hold all the data.";
  return [
    finding("advice", "wrong_node_count", "cluster", evidence, { gain: Number(gain.toPrecision(2)), risk, statement }),
  ];
}

function shellWordOf(text: string): string {
  return /^\w+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}
