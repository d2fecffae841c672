/** Processes that are silent, refused, cut off or have died. */

import { largestOf } from "../../../shared/base/collections.ts";
import {
  CANNOT_REACH,
  EXITED,
  REFUSED_KEY,
  REFUSED_NODE,
  STARTED_AGAIN,
  STOPPING,
} from "../../../shared/base/events/phrases.ts";
import { counted, duration, roughDuration } from "../../../shared/data/values/amounts.ts";
import type { Finding } from "../../../shared/wire/protocol/doctor.ts";
import { type CauseName, finding } from "../causes.ts";
import type { NodePulse, Pulse } from "../events.ts";
import { byNode, type Facts, RECENT_MS } from "../facts.ts";

const SILENT_MS = 3000;
const STALLED_MS = 3000;
/** A process that died is warned of for this long. */
const RESTART_MS = 5 * 60_000;
const REFUSAL_MS = 15_000;
/** A key that goes on being refused is logged once a minute. */
const KEY_REFUSAL_MS = 70_000;

export function checkNodes(facts: Facts): Finding[] {
  const { nodes = [], replicas = 1 } = facts.pulse ?? {};
  const histories = byNode(facts.recent("pulse"));
  const refusals = facts.recent("log", REFUSAL_MS).filter(({ message }) => message.startsWith(REFUSED_NODE));
  const lastRefusal = new Map(refusals.map(({ node, process, message }) => [node ?? process, message]));
  const isAllHeard = nodes.every((node) => !node.isMember || node.silentMs < SILENT_MS / 2);
  const members = nodes.filter(({ isMember }) => isMember).length;
  const findings = nodes.flatMap((node): Finding | [] => {
    const { id, isMember, silentMs, absence, stalledMs } = node;
    if (lastRefusal.has(id)) return [];
    const consequence = isMember ? "requests wait for it" : "the others go on without it";
    const severity = isMember || members < replicas ? "error" : "warning";
    const lastLine = facts.recent("log").findLast((line) => line.node === id)?.message;
    if (absence !== undefined && lastLine?.includes(CANNOT_REACH))
      return finding(severity, "network_cut", id, `${lastLine}; ${consequence}`);
    if (absence?.startsWith("was refused")) return finding("error", "node_refused", id, `${id} ${absence}`);
    if (silentMs >= SILENT_MS && facts.recent("log").findLast((line) => line.process === id)?.message === STOPPING) {
      const fix = "Start it again on its folder.";
      return facts.pulse?.isLast
        ? []
        : finding(severity, "node_unresponsive", id, `${id} was stopped; ${consequence}`, { fix });
    }
    if (silentMs >= SILENT_MS) {
      const pid = histories.get(id)?.findLast((each) => each.pid !== undefined)?.pid;
      const who = pid === undefined ? id : `${id}, process ${pid},`;
      const evidence = `${who} has been silent for ${roughDuration(silentMs)}; ${consequence}`;
      return finding(severity, "node_unresponsive", id, evidence);
    }
    if (stalledMs >= STALLED_MS && isAllHeard)
      return finding("error", "network_cut", id, `no message of ${id} has reached a peer for ${duration(stalledMs)}`);
    return pastOfNode(facts, id, histories.get(id) ?? []);
  });
  for (const [id, message] of lastRefusal)
    if (!nodes.some((node) => node.id === id && node.absence === undefined))
      findings.push(finding("error", "node_refused", id, message));
  const shortage = `it has ${counted(members, "node")}, and cluster.replicas is ${replicas}`;
  if (members < replicas && nodes.length > 0) findings.push(finding("error", "too_few_nodes", "cluster", shortage));
  return findings;
}

export function checkKeys(facts: Facts): Finding[] {
  const refusals = facts.recent("log", KEY_REFUSAL_MS).filter(({ message }) => message.startsWith(REFUSED_KEY));
  return refusals.map(({ process, message, dateMs }) =>
    finding("warning", "node_refused", process, `${facts.ago(dateMs)} it ${message}`, {
      explanation: "A process has tried to join with a key that this one does not know.",
      fix: "If that is a node of yours, copy its .pub file to the secrets of every host. Otherwise stop it.",
    }),
  );
}

export function checkCoordinator(facts: Facts): Finding[] {
  const pulses = facts.events.between("pulse");
  const deaths = pulses.filter(
    (pulse, i) =>
      i > 0 &&
      pulse.dateMs >= facts.dateMs - RECENT_MS &&
      !pulses[i - 1].isLast &&
      pulse.coordinator.startDateMs !== pulses[i - 1].coordinator.startDateMs,
  );
  return restartsOf(facts, "coordinator", deaths, "coordinator_restarted");
}

/** Reports the recent restarts or silences of a node that is well now. */
function pastOfNode(facts: Facts, id: string, own: readonly (NodePulse & { dateMs: number })[]): Finding | [] {
  // A node that began with its coordinator has not restarted.
  const isPresent = ({ coordinator }: Pulse): boolean =>
    coordinator.startDateMs === facts.pulse?.coordinator.startDateMs;
  const sinceMs = facts.events.between("pulse").find(isPresent)?.dateMs ?? 0;
  const heard = own.filter(({ startDateMs, dateMs }) => startDateMs !== undefined && dateMs >= sinceMs);
  const ends = heard.filter(({ startDateMs }, i) => i > 0 && startDateMs !== heard[i - 1].startDateMs);
  const stops = facts
    .recent("log", Math.min(RECENT_MS, facts.dateMs - sinceMs))
    .filter(({ process, message }) => process === id && (message === STOPPING || message.endsWith(`${EXITED} 0`)));
  const [restarts] = restartsOf(facts, id, ends, "node_restarted", stops.length);
  const worst = largestOf(own, ({ silentMs }) => silentMs);
  if (restarts || !worst || worst.silentMs < SILENT_MS) return restarts ?? [];
  const evidence = `${id} answers again, but was silent for ${roughDuration(worst.silentMs)}, ${facts.ago(worst.dateMs)}`;
  return finding("advice", "node_unresponsive", id, evidence, { fix: "Look at what else its machine was doing then." });
}

/** So many `stops` among the ends were in good order. */
function restartsOf(
  facts: Facts,
  id: string,
  ends: readonly { dateMs: number }[],
  cause: CauseName,
  stops = 0,
): Finding[] {
  const last = ends.at(-1);
  if (!last) return [];
  const how = facts.recent("log").findLast((line) => line.process === id && line.message.startsWith(STARTED_AGAIN));
  const count = ends.length > 1 ? ` ${ends.length} times` : "";
  const evidence = `it ended${count}, and ${facts.ago(last.dateMs)} was ${how?.message ?? STARTED_AGAIN}`;
  const deaths = ends.length - stops;
  if (deaths <= 0)
    return [finding("advice", cause, id, evidence, { fix: "None is needed, if it was meant to be stopped." })];
  const isRecent = facts.dateMs - last.dateMs < RESTART_MS;
  return [finding(isRecent ? (deaths > 2 ? "error" : "warning") : "advice", cause, id, evidence)];
}
