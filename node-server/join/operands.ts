import { groupBy, inGroups } from "../../shared/base/collections.ts";
import { must } from "../../shared/base/errors.ts";
import type { Table } from "../../shared/data/columns/table.ts";
import type {
  ChunkRef,
  ExcerptRequest,
  JoinTask,
  JoinWork,
  SizedChunk,
  Supplies,
} from "../../shared/wire/protocol/messages.ts";
import type { Job } from "../jobs/index.ts";
import { fetchExcerpts, type Loaded, type Run, type RunStore } from "../storage/index.ts";

/** A chunk delta, or an excerpt of one. */
export interface Change {
  readonly run: Run;
  /** The rows that it deletes. */
  readonly removed?: Table;
}

/** All the tasks of one join that search one operand. */
export interface Search {
  readonly work: JoinWork;
  readonly stored: number;
  readonly tasks: readonly JoinTask[];
}

/** A version of a chunk is known by its last run. 0 if it has none. */
function keyOf({ runs }: ChunkRef): number {
  return runs.at(-1) ?? 0;
}

/**
 * What a node's joins read. The rows that probe are few, and stay for the whole round. The chunks that they search
 * may be all that the cluster has, so those come a step at a time, and each serves all the joins while it is here.
 */
export class Operands {
  private readonly columns: readonly number[];
  private readonly changes: ReadonlyMap<number, Change>;
  private readonly wholes: ReadonlyMap<number, SizedChunk>;
  private readonly excerpted = new Map<number, { request: ExcerptRequest; item: ExcerptRequest["chunks"][number] }>();
  private probing?: Loaded;
  private step?: { readonly loaded: Loaded; readonly excerpts: ReadonlyMap<number, Run> };

  constructor(
    private readonly works: readonly JoinWork[],
    { columns, chunks, excerpts }: Supplies,
    changes: readonly Change[],
    private readonly runs: RunStore,
    private readonly job: Job,
  ) {
    this.columns = columns;
    this.changes = new Map(changes.map((change) => [change.run.id, change]));
    this.wholes = new Map(chunks.map((chunk) => [keyOf(chunk), chunk]));
    for (const request of excerpts)
      for (const item of request.chunks) this.excerpted.set(keyOf(item.chunk), { request, item });
  }

  /** The searches in groups, for each of which `bring` must be called. */
  *steps(): Generator<Search[]> {
    const searches = this.works.flatMap((work) =>
      [...groupBy(work.tasks, (task) => task.stored)].map(([stored, tasks]) => ({ work, stored, tasks })),
    );
    const byChunk = groupBy(searches, ({ work, stored }) => keyOf(work.operands[stored].chunk));
    for (const group of inGroups(byChunk, this.job.budget.stepBytes, ([key]) => this.bytesToBring(key)))
      yield group.flatMap(([, own]) => own);
  }

  /** Gets what some searches read, wherever it is, and the chunks `others`, in place of what the last call got. */
  async bring(searches: readonly Search[], others: readonly ChunkRef[] = []): Promise<void> {
    const { runs, job, excerpted } = this;
    this.step = undefined;
    const keys = [...new Set(searches.map(({ work, stored }) => keyOf(work.operands[stored].chunk)))];
    const wholes = keys.flatMap((key) => (excerpted.has(key) ? [] : (this.wholes.get(key) ?? [])));
    const parts = keys.flatMap((key) => excerpted.get(key) ?? []);
    const requests = [...groupBy(parts, ({ request }) => request)].map(([request, own]) => ({
      ...request,
      chunks: own.map(({ item }) => item),
    }));
    const probes = this.probing ? [] : this.probingChunks();
    const [loaded, excerpts] = await Promise.all([
      runs.load([...probes, ...wholes, ...others], job, others.length > 0 ? undefined : this.columns),
      fetchExcerpts(requests, job),
    ]);
    this.probing ??= only(probes, loaded);
    this.step = { loaded, excerpts: new Map(excerpts.map((run) => [run.id, run])) };
  }

  /** A run of one of the `others` that `bring` was last given. */
  brought(id: number): Run {
    return must(this.step, "the chunks that were brought").loaded(id);
  }

  /** A run of a chunk that probes. */
  whole(id: number): Run {
    return must(this.probing, "the chunks that probe")(id);
  }

  /**
   * A run of a chunk that is searched, which may be an excerpt. An earlier version of an array shares its runs, so one
   * run can be needed both whole and as an excerpt.
   */
  searched(id: number): Run {
    const { excerpts, loaded } = must(this.step, "the chunks that are searched");
    return excerpts.get(id) ?? loaded(id);
  }

  change(id: number): Change {
    return must(this.changes.get(id), "a chunk's delta");
  }

  private bytesToBring(key: number): number {
    const whole = this.wholes.get(key);
    return this.excerpted.get(key)?.item.bytes ?? (whole ? this.runs.loadBytes(whole, this.columns) : 0);
  }

  private probingChunks(): ChunkRef[] {
    return this.works.flatMap(({ probing, tasks, operands }) =>
      probing === "delta" ? [] : [...new Set(tasks.map(({ probe }) => operands[probe].chunk))],
    );
  }
}

/** Holds the runs of `chunks`, and lets the others go. */
function only(chunks: readonly ChunkRef[], loaded: Loaded): Loaded {
  const kept = new Map<number, Run>();
  for (const { runs } of chunks) for (const id of runs) kept.set(id, loaded(id));
  return (id) => must(kept.get(id), `run ${id}`);
}
