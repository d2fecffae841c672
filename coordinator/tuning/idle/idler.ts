/**
 * Runs background tasks in idle slots. There are three kinds:
 *
 *   - a *gap* between clients' requests, on every node;
 *   - the *slack* that a batch's round leaves on the nodes that have less to do than the busiest;
 *   - a *quota* of a fortieth of the time, or a cluster that is never idle would never get its indexes. An index
 *     that is half built adds to it, from the time that it has already saved.
 *
 * The first two are guesses, so there a node puts a task aside whenever real work comes.
 *
 * Say a gap is expected to last another 50 ms. Each node gets a slot of 35 ms, which is filled with the tasks that gain
 * most in it. On a cluster without gaps, the quota grows to such a slot in 1.4 s.
 */
import { groupBy, sumOf } from "../../../shared/base/collections.ts";
import { asArrayViewError } from "../../../shared/base/errors.ts";
import { settingsOf } from "../../catalog/index.ts";
import type { Database, Transaction } from "../../storage/index.ts";
import { FILLS } from "./fill.ts";
import { Gaps } from "./gaps.ts";

/** Background work on one part, on one node, with its expected time and what it is worth. */
export interface IdleTask {
  readonly node: number;
  readonly ms: number;
  readonly gain: number;
  readonly part: number;
  /** Does those of `parts` that still need it. Tasks that share this function are done by one call to it. */
  readonly work: (reader: Transaction, parts: ReadonlySet<number>, isPreemptible: boolean) => Promise<void>;
}

export interface IdleTaskSource {
  tasks(): IdleTask[];
}

const QUOTA = 1 / 40;
/** The rest of a gap is left for the tasks to run over into, and for their garbage. */
const GAP_SHARE = 0.7;
/** A pause must last this long to be taken for a gap, and a slot to be worth its messages. */
const SETTLING_MS = 2;
const LEAST_SLOT_MS = 2;
/** The longest slot, unless even the shortest task needs more. */
const LONGEST_SLOT_MS = 100;
/** While there are tasks that fit no slot, the idler looks again this often. */
const POLL_MS = 100;
const REST_MS = 2000;
/**
 * For learning `slowness`: the tasks' own estimates weigh as much as a measured slot of this length, and each slot
 * counts `FADING` times as much as the next.
 */
const PRIOR_MS = 50;
const FADING = 0.9;
const MOST_SLOWNESS = 4;

export class Idler {
  readonly gaps: Gaps;
  readonly sources: IdleTaskSource[] = [];
  /** False once the sources were found to have no tasks, until `wake`. */
  private mayHaveTasks = false;
  private isRunning = false;
  /** Whether the tasks that are running were begun in a gap. */
  private isInGap = false;
  private isStopped = true;
  private cancelTimer?: () => void;
  private timerMs = Infinity;
  /** The quota is `QUOTA` times the time since this moment. */
  private quotaFromMs = 0;
  private readonly pace = { tookMs: 0, plannedMs: 0 };

  constructor(private readonly database: Database) {
    this.gaps = new Gaps(database.context.clock, (isBusy) => this.hear(isBusy));
  }

  start(): void {
    this.isStopped = false;
    this.wake();
  }

  stop(): void {
    this.isStopped = true;
    this.cancelTimer?.();
  }

  /** Says that there may be new tasks. */
  wake(): void {
    if (!this.mayHaveTasks) this.quotaFromMs = Math.max(this.quotaFromMs, this.database.context.clock.now());
    this.mayHaveTasks = true;
    this.lookIn(SETTLING_MS);
  }

  /** Adds to the quota. `ms` is an estimate like those of the tasks, and so is taken to be as far off. */
  grant(ms: number): void {
    if (!this.mayHaveTasks || ms <= 0) return;
    this.quotaFromMs -= (ms * this.slowness) / QUOTA;
    this.lookIn(0);
  }

  /** Takes how long each node should be busy with the round just sent, and fills the slack of the less busy nodes. */
  useSlack(busyMs: readonly number[]): void {
    const slackMs = busyMs.map((ms) => Math.max(...busyMs) - ms);
    if (Math.max(...slackMs) >= LEAST_SLOT_MS) this.lookIn(0, slackMs);
  }

  /** Does every task now, whatever else is going on. */
  finish(): Promise<void> {
    return this.run(this.tasks(), false);
  }

  private tasks(): IdleTask[] {
    return this.sources.flatMap((source) => source.tasks());
  }

  /** How many times as long as their estimates tasks take on this cluster. */
  private get slowness(): number {
    return (this.pace.tookMs + PRIOR_MS) / (this.pace.plannedMs + PRIOR_MS);
  }

  private hear(isBusy: boolean): void {
    const { members } = this.database;
    if (this.isInGap && members.isWhole)
      for (const address of members.addresses) members.rpc.tell(address, "hold", isBusy);
    if (!isBusy) this.lookIn(SETTLING_MS);
  }

  private lookIn(delayMs: number, slackMs?: readonly number[]): void {
    const { clock } = this.database.context;
    if (this.isStopped || this.isRunning || !this.mayHaveTasks || this.timerMs <= clock.now() + delayMs) return;
    this.cancelTimer?.();
    this.timerMs = clock.now() + delayMs;
    this.cancelTimer = clock.after(delayMs, async () => {
      this.timerMs = Infinity;
      this.isRunning = true;
      const nextMs = await this.fillSlots(slackMs).catch((error) => this.report(error));
      this.isRunning = false;
      this.lookIn(nextMs);
    });
  }

  /** Chooses and runs one slot's tasks on each node. Returns how long to wait before looking again. */
  private async fillSlots(slackMs?: readonly number[]): Promise<number> {
    const { members, context, isIdle } = this.database;
    const { clock, catalog } = context;
    const gapMs = isIdle ? GAP_SHARE * this.gaps.leftMs : 0;
    const quotaMs = (clock.now() - this.quotaFromMs) * QUOTA;
    if (!members.isWhole || (!slackMs && Math.max(gapMs, quotaMs) < LEAST_SLOT_MS)) return POLL_MS;

    const { slowness } = this;
    const tasks = this.tasks();
    this.mayHaveTasks = tasks.length > 0;
    const shortestTaskMs = tasks.reduce((least, { ms }) => Math.min(least, ms), Infinity);
    const longestMs = Math.max(LONGEST_SLOT_MS / slowness, shortestTaskMs);
    const planned = (slotMs: number): number => Math.min(longestMs, slotMs / slowness);
    const fill = (slotsMs: readonly number[]): IdleTask[] =>
      FILLS[settingsOf(catalog)["indexes.fill"]](slotsMs.map(planned), tasks);

    const idle = fill(slackMs ?? catalog.nodes.map(() => gapMs));
    const chosen = idle.length > 0 || slackMs ? idle : fill(catalog.nodes.map(() => quotaMs));
    if (chosen.length === 0) return POLL_MS;
    const startMs = clock.now();
    this.isInGap = chosen === idle && !slackMs;
    await this.run(chosen, chosen === idle).finally(() => (this.isInGap = false));
    const tookMs = clock.now() - startMs;
    if (chosen !== idle)
      this.quotaFromMs = Math.max(this.quotaFromMs, startMs - (longestMs * slowness) / QUOTA) + tookMs / QUOTA;
    if (chosen !== idle || this.gaps.leftMs > 0) this.learn(chosen, tookMs);
    return chosen === idle ? 0 : POLL_MS;
  }

  /** Runs the tasks. If one fails, the others still finish before its error is thrown. */
  private run(tasks: readonly IdleTask[], isPreemptible: boolean): Promise<void> {
    return this.database.readAll(async ({ transaction }) => {
      const works = [...groupBy(tasks, ({ work }) => work)].map(([work, own]) =>
        work(transaction, new Set(own.map(({ part }) => part)), isPreemptible),
      );
      await Promise.allSettled(works);
      await Promise.all(works);
    });
  }

  private learn(tasks: readonly IdleTask[], tookMs: number): void {
    const { pace } = this;
    const loadsMs = [...groupBy(tasks, ({ node }) => node).values()].map((own) => sumOf(own, ({ ms }) => ms));
    const plannedMs = Math.max(...loadsMs);
    // A slot that was held up says little about the tasks.
    pace.tookMs = pace.tookMs * FADING + Math.min(tookMs, MOST_SLOWNESS * plannedMs);
    pace.plannedMs = pace.plannedMs * FADING + plannedMs;
  }

  private report(error: unknown): number {
    const { members, context } = this.database;
    const { code, message } = asArrayViewError(error);
    // The doctor's model was trained on the words of these lines.
    if (code === "internal") context.log.error({ err: error }, "a chore failed");
    else if (members.isWhole && !members.isStopped)
      context.log.warn(`a chore failed, and will be tried again: ${message}`);
    return REST_MS;
  }
}
