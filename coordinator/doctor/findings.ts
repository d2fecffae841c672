import { groupBy } from "../../shared/base/collections.ts";
import { type Finding, SEVERITIES } from "../../shared/wire/protocol/doctor.ts";
import { adviseMemory } from "./advice/memory.ts";
import { adviseNodeCount } from "./advice/node-count.ts";
import { advisePlacement } from "./advice/placement.ts";
import { adviseChunks, adviseSlices } from "./advice/sizes.ts";
import { checkClients, checkTransactions, checkUploads } from "./checks/clients.ts";
import { checkDisks } from "./checks/disks.ts";
import { checkFailures, checkLogs } from "./checks/failures.ts";
import { checkHotChunks } from "./checks/hot-chunks.ts";
import { checkCoordinator, checkKeys, checkNodes } from "./checks/processes.ts";
import { checkPastRogues, checkRogues } from "./checks/rogues.ts";
import { checkFreshness, checkSlowdowns, checkStuck } from "./checks/slowdowns.ts";
import { checkViews } from "./checks/views.ts";
import type { Facts } from "./facts.ts";

type Check = (facts: Facts) => Finding[];

const CHECKS: readonly Check[] = [
  checkCoordinator,
  checkNodes,
  checkKeys,
  checkDisks,
  checkRogues,
  checkPastRogues,
  checkClients,
  checkUploads,
  checkTransactions,
  checkHotChunks,
  checkViews,
  checkFreshness,
  checkFailures,
  checkSlowdowns,
  adviseChunks,
  adviseSlices,
  adviseMemory,
  advisePlacement,
  adviseNodeCount,
];

/** These checks see only symptoms, so they run only if no other check has found an error that would explain them. */
const LAST_RESORTS: readonly Check[] = [checkStuck, checkLogs];

/** Runs the checks, and returns their findings with `others`, the worst first, and one for each cause and subject. */
export function findingsOf(facts: Facts, others: readonly Finding[] = []): Finding[] {
  const found = [...others, ...CHECKS.flatMap((check) => check(facts))];
  if (!found.some(({ severity }) => severity === "error")) found.push(...LAST_RESORTS.flatMap((check) => check(facts)));
  const rankOf = ({ severity }: Finding): number => SEVERITIES.indexOf(severity);
  found.sort((a, b) => rankOf(a) - rankOf(b) || (b.gain ?? 0) - (a.gain ?? 0));
  return [...groupBy(found, keyOfFinding).values()].map(([first]) => first);
}

export function keyOfFinding({ cause, subject }: Finding): string {
  return `${cause} ${subject}`;
}
