/**
 * The skyline scheduler. It places a graph's tasks one by one, tries each on every node of every schedule that it
 * holds, and keeps the schedules that no other beats in both time and money.
 *
 * A node is rented by the quantum, from its first task on, so what is left of a quantum is paid for but idle. Take
 * two tasks of 20 s and a quantum of 60 s: one node needs 40 s and 1 quantum, two need 20 s and 2, and both are kept.
 */
import { upTo } from "../../../shared/base/collections.ts";

export interface Task {
  readonly ms: number;
  /** The indexes of the tasks that this one waits for, which all come before it in the list. */
  readonly after?: readonly number[];
  /** How long its result takes to reach another node. */
  readonly handoffMs?: number;
  /** Set if the task can run only on this node. */
  readonly node?: number;
  /** Set if it is to run only where that costs neither time nor money. No other task may wait for it. */
  readonly isOptional?: boolean;
}

export interface Placement {
  readonly node: number;
  readonly startMs: number;
  readonly endMs: number;
}

export interface Schedule {
  readonly ms: number;
  readonly quanta: number;
  /** By task. Undefined for an optional one that was left out. */
  readonly placements: readonly (Placement | undefined)[];
  /** By node, for those that it uses: when its last task ends, and its last quantum. */
  readonly leases: readonly (Lease | undefined)[];
  readonly optionals: number;
}

interface Lease {
  readonly freeMs: number;
  readonly paidMs: number;
}

/** A schedule with one more task, before it is known to be worth writing out. */
interface Extension extends Pick<Schedule, "ms" | "quanta" | "optionals"> {
  readonly base: Schedule;
  readonly placement?: Placement;
  readonly lease?: Lease;
  /** The longest stretch that it pays for and leaves idle at the end of a lease. */
  readonly idleMs: number;
}

const EMPTY: Schedule = { ms: 0, quanta: 0, placements: [], leases: [], optionals: 0 };

/** The schedules that no other beats, from the fastest to the cheapest. Optional tasks must come last in `tasks`. */
export function skyline(tasks: readonly Task[], mostNodes: number, quantumMs: number): Schedule[] {
  let schedules = [EMPTY];
  for (const task of tasks) {
    const extensions = schedules.flatMap((base) => {
      // Nodes that are not used yet are all alike.
      const nodes = task.node === undefined ? upTo(Math.min(mostNodes, base.leases.length + 1)) : [task.node];
      const placed = nodes.map((node) => extend(base, task, node, tasks, quantumMs));
      return task.isOptional ? [...placed, { ...base, base, idleMs: idleMsOf(base.leases) }] : placed;
    });
    schedules = undominated(extensions).map(writtenOut);
  }
  return schedules;
}

function extend(base: Schedule, task: Task, node: number, tasks: readonly Task[], quantumMs: number): Extension {
  const { freeMs, paidMs } = base.leases[node] ?? { freeMs: 0, paidMs: 0 };
  let startMs = freeMs;
  for (const earlier of task.after ?? []) {
    const { node: from = node, endMs = 0 } = base.placements[earlier] ?? {};
    startMs = Math.max(startMs, endMs + (from === node ? 0 : (tasks[earlier].handoffMs ?? 0)));
  }
  const endMs = startMs + task.ms;
  const unpaidFromMs = Math.max(paidMs, startMs);
  const added = Math.max(Number(!base.leases[node]), Math.ceil((endMs - unpaidFromMs) / quantumMs));
  const lease = { freeMs: endMs, paidMs: added > 0 ? unpaidFromMs + added * quantumMs : paidMs };
  return {
    base,
    lease,
    placement: { node, startMs, endMs },
    ms: Math.max(base.ms, endMs),
    quanta: base.quanta + added,
    optionals: base.optionals + Number(task.isOptional === true),
    idleMs: Math.max(lease.paidMs - endMs, idleMsOf(base.leases, node)),
  };
}

function idleMsOf(leases: Schedule["leases"], except?: number): number {
  return leases.reduce(
    (most, lease, node) => (lease && node !== except ? Math.max(most, lease.paidMs - lease.freeMs) : most),
    0,
  );
}

/**
 * Keeps the extensions that no other beats in both time and money. Ties go to the one with most optional tasks, and
 * then to the one with the longest idle stretch.
 */
function undominated(extensions: Extension[]): Extension[] {
  const startOf = ({ placement }: Extension): number => placement?.startMs ?? 0;
  extensions.sort(
    (a, b) =>
      a.ms - b.ms || a.quanta - b.quanta || b.optionals - a.optionals || b.idleMs - a.idleMs || startOf(a) - startOf(b),
  );
  const kept: Extension[] = [];
  for (const extension of extensions) if (extension.quanta < (kept.at(-1)?.quanta ?? Infinity)) kept.push(extension);
  return kept;
}

function writtenOut({ base, placement, lease, ms, quanta, optionals }: Extension): Schedule {
  const leases = [...base.leases];
  if (placement) leases[placement.node] = lease;
  return { ms, quanta, optionals, leases, placements: [...base.placements, placement] };
}
