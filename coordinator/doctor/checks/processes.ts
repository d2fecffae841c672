/** Processes that are silent, refused, cut off or have died. */

import { largestOf } from "../../../shared/base/collections.ts";
import { CANNOT_REACH, EXITED, REFUSED_NODE, STARTED_AGAIN } from "../../../shared/base/events/phrases.ts";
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
  const deaths = heard.filter(({ startDateMs }, i) => i > 0 && startDateMs !== heard[i - 1].startDateMs);
  const [restarts] = restartsOf(facts, id, deaths, "node_restarted");
  const worst = largestOf(own, ({ silentMs }) => silentMs);
  if (restarts || !worst || worst.silentMs < SILENT_MS) return restarts ?? [];
  const evidence = `${id} answers again, but was silent for ${roughDuration(worst.silentMs)}, ${facts.ago(worst.dateMs)}`;
  return finding("advice", "node_unresponsive", id, evidence, { fix: "Look at what else its machine was doing then." });
}

function restartsOf(facts: Facts, id: string, ends: readonly { dateMs: number }[], cause: CauseName): Finding[] {
  const last = ends.at(-1);
  if (!last) return [];
  const lines = facts.recent("log").filter((line) => line.process === id && line.message.startsWith(STARTED_AGAIN));
  const count = ends.length > 1 ? ` ${ends.length} times` : "";
  const evidence = `it ended${count}, and ${facts.ago(last.dateMs)} was ${lines.at(-1)?.message ?? STARTED_AGAIN}`;
  // Only a launcher can tell that a node was stopped in good order, as some fixes ask.
  const deaths = ends.length - lines.filter(({ message }) => message.endsWith(`${EXITED} 0`)).length;
  const isWarned = deaths > 0 && facts.dateMs - last.dateMs < RESTART_MS;
  return [finding(isWarned ? (deaths > 2 ? "error" : "warning") : "advice", cause, id, evidence)];
}
