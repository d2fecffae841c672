/** Answers "how many nodes should I rent?" by scheduling the recorded jobs on clusters of every size. */
import { groupBy, indexOfLeast, sumOf, upTo } from "../../shared/base/collections.ts";
import { roundMs } from "../../shared/base/runtime/clock.ts";
import { JOB_KINDS, type JobKind, type NodesAdvice, type SizeAdvice } from "../../shared/wire/protocol/api.ts";
import { millisecondsIn, perMs, type Settings } from "../catalog/index.ts";
import { skyline, type Task } from "./idle/skyline.ts";
import type { JobRecord } from "./workload/workload.ts";

const MOST_NODES = 32;
/** So many jobs of each kind are scheduled, evenly spread from the shortest to the longest. */
const JOBS_SCHEDULED = 8;
/** What it costs to bring one more node into a step. */
const HANDOFF_MS = 0.1;
/** A larger cluster is listed only if it is faster by this share. */
const LEAST_SPEEDUP = 0.03;

export function adviseNodes(jobs: readonly JobRecord[], current: number, settings: Settings): NodesAdvice {
  const byKind = groupBy(jobs, ({ kind }) => kind);
  const countOf = (kind: JobKind): number => byKind.get(kind)?.length ?? 0;
  const heading = { jobs: { batch: countOf("batch"), query: countOf("query"), build: countOf("build") }, current };
  if (jobs.length === 0) {
    const reason = "no batch, query or view build has run since the coordinator started";
    return { ...heading, spanMs: 0, advised: null, reason, sizes: [] };
  }

  const mostNodes = Math.max(MOST_NODES, current);
  const times = new Map([...byKind].map(([kind, own]) => [kind, meanMsBySize(own, mostNodes)]));
  const busyMsOn = (nodes: number): number => sumOf(times, ([kind, meanMs]) => countOf(kind) * meanMs[nodes - 1]);
  const spanMs = Math.max(jobs[jobs.length - 1].endMs - jobs[0].endMs + jobs[0].serialMs, busyMsOn(current));
  const quantumMs = millisecondsIn(settings["price.quantum"]);
  const pricePerMs = perMs(settings["price.node_hour"]);
  const sizeOf = (nodes: number): SizeAdvice => ({
    nodes,
    busyMs: roundMs(busyMsOn(nodes)),
    meanMs: Object.fromEntries(
      JOB_KINDS.flatMap((kind) => (times.has(kind) ? [[kind, roundMs(times.get(kind)?.[nodes - 1] ?? 0)]] : [])),
    ),
    money: nodes * Math.ceil(Math.max(spanMs, busyMsOn(nodes)) / quantumMs) * quantumMs * pricePerMs,
    keepsUp: busyMsOn(nodes) <= spanMs,
  });

  const sizes: SizeAdvice[] = [];
  for (let nodes = settings["cluster.replicas"]; nodes <= mostNodes; nodes++) {
    const size = sizeOf(nodes);
    const isBeaten = sizes.some(
      ({ busyMs, money }) => busyMs * (1 - LEAST_SPEEDUP) <= size.busyMs && money <= size.money,
    );
    if (!isBeaten || size.nodes === current) sizes.push(size);
  }
  const alpha = settings["indexes.alpha"];
  const able = sizes.some(({ keepsUp }) => keepsUp) ? sizes.filter(({ keepsUp }) => keepsUp) : sizes;
  const { nodes } =
    able[indexOfLeast(able.map(({ busyMs, money }) => alpha * pricePerMs * busyMs + (1 - alpha) * money))];
  const reason = `of the sizes that keep up, it has the best balance of time and money at indexes.alpha = ${alpha}`;
  return { ...heading, spanMs: roundMs(spanMs), advised: nodes, reason, sizes };
}

/** The mean time of the jobs on 1, 2, … nodes. */
function meanMsBySize(jobs: readonly JobRecord[], mostNodes: number): number[] {
  const workOf = ({ serialMs, forks }: JobRecord): number => serialMs + sumOf(forks, ({ workMs }) => workMs);
  const sorted = jobs.toSorted((a, b) => workOf(a) - workOf(b));
  const count = Math.min(JOBS_SCHEDULED, jobs.length);
  const startOf = (stratum: number): number => Math.floor((stratum * jobs.length) / count);
  const totalsMs = new Array<number>(mostNodes).fill(0);
  for (const stratum of upTo(count)) {
    const alike = sorted.slice(startOf(stratum), startOf(stratum + 1));
    const typical = alike[alike.length >> 1];
    // With a quantum longer than the whole job, a schedule's quanta are just the number of nodes that it uses.
    const schedules = skyline(tasksOf(typical), mostNodes, 4 * workOf(typical) + 1000);
    const weight = sumOf(alike, workOf) / (workOf(typical) || 1);
    for (const size of upTo(mostNodes))
      totalsMs[size] += weight * (schedules.find(({ quanta }) => quanta <= size + 1)?.ms ?? 0);
  }
  return totalsMs.map((ms) => ms / jobs.length);
}

/**
 * A job as a graph of tasks: the branches of each fork, the largest first, with an equal share of the serial time
 * before and after each fork.
 */
function tasksOf({ serialMs, forks }: JobRecord): Task[] {
  const between = { ms: Math.max(0, serialMs) / (forks.length + 1), handoffMs: HANDOFF_MS };
  const tasks: Task[] = [between];
  for (const { shares, workMs } of forks) {
    const after = [tasks.length - 1];
    const parts = shares
      .toSorted((a, b) => b - a)
      .map((share) => ({ ms: share * workMs, after, handoffMs: HANDOFF_MS }));
    tasks.push(...parts, { ...between, after: parts.map((_, part) => after[0] + 1 + part) });
  }
  return tasks;
}
