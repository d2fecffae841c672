import type { Stepwise } from "../../shared/base/runtime/stepwise.ts";
import { addEffort, type Effort, noEffort } from "../../shared/wire/protocol/effort.ts";
import type { JoinTask, JoinWork, Operand } from "../../shared/wire/protocol/messages.ts";
import type { Job } from "../jobs/index.ts";
import { chunkOf, type LiveRun, type Run } from "../storage/index.ts";
import { Finder } from "./finder.ts";
import type { Operands, Search } from "./operands.ts";
import { type ProbingRows, probingRowsOf, type StaleRows } from "./probing-rows.ts";
import type { Results } from "./results.ts";

/** One node's tasks of one join, a stored chunk at a time. */
export abstract class NodeJoin {
  /** What it took to search each operand. */
  readonly effortByOperand: Effort[];
  protected readonly finder: Finder;
  private tasksDone = 0;

  constructor(
    protected readonly work: JoinWork,
    private readonly operands: Operands,
    protected readonly results: Results,
    protected readonly job: Job,
    private readonly stale: StaleRows,
    protected readonly effort: Effort = noEffort(),
  ) {
    this.effortByOperand = work.operands.map(noEffort);
    this.finder = new Finder(work, results.computing, job, effort);
  }

  /**
   * Runs those of `searches` that belong to this join. It yields after each short step, so that the caller may wait or
   * stop.
   */
  *steps(searches: readonly Search[]): Stepwise<void> {
    for (const { work, stored, tasks } of searches) {
      if (work !== this.work) continue;
      addEffort(this.effortByOperand[stored], this.effort, -1);
      yield* this.withChunk(stored, tasks);
      this.tasksDone += tasks.length;
      addEffort(this.effortByOperand[stored], this.effort, 1);
    }
  }

  /** Runs all the tasks that search one operand. */
  protected abstract withChunk(operand: number, tasks: readonly JoinTask[]): Stepwise<void>;

  /** An operand's runs from before the round, and its chunk as the round leaves it. */
  protected runsOf({ chunk, delta }: Operand): { oldRuns: Run[]; after: LiveRun[] } {
    const oldRuns = chunk.runs.map((id) => this.operands.searched(id));
    return { oldRuns, after: chunkOf(delta === undefined ? oldRuns : [...oldRuns, this.operands.change(delta).run]) };
  }

  protected probingRowsOf(task: JoinTask): ProbingRows {
    return probingRowsOf(task, this.work, this.operands, this.stale);
  }

  /** What `prepare` makes of a task's probing rows, which serves all the chunks that those search. */
  protected *once<T>(known: Map<string, T>, { probe, side, part }: JoinTask, prepare: () => Stepwise<T>): Stepwise<T> {
    const key = `${probe} ${side} ${part}`;
    const prepared = known.get(key) ?? (yield* prepare());
    known.set(key, prepared);
    return prepared;
  }

  /** So many of the tasks at hand are done. */
  protected noteProgress(tasks: number): void {
    this.job.joined = (this.tasksDone + tasks) / this.work.tasks.length;
  }
}
