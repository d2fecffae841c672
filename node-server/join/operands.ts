import type { Table } from "../../shared/columns/table.ts";
import { must } from "../../shared/errors.ts";
import type { Supplies } from "../../shared/protocol/messages.ts";
import type { Job } from "../job.ts";
import { fetchExcerpts } from "../store/excerpts.ts";
import type { Run } from "../store/run.ts";
import type { RunStore } from "../store/run-store.ts";

/** One chunk's share of a delta, or an excerpt of that. */
export interface Change {
  readonly run: Run;
  /** The rows that it deletes. */
  readonly removed?: Table;
}

/** What a node's joins read, by run. */
export interface Operands {
  /** For a chunk that probes, or is adopted. */
  whole(id: number): Run;
  /** May be an excerpt. An earlier version of an array shares its runs, so one run can be needed in both forms. */
  searched(id: number): Run;
  change(id: number): Change;
}

/** Gets the stored operands, wherever they are. */
export async function loadOperands(
  { chunks, excerpts }: Supplies,
  changes: readonly Change[],
  runs: RunStore,
  job: Job,
): Promise<Operands> {
  const [whole, parts] = await Promise.all([runs.load(chunks, job), fetchExcerpts(excerpts, job)]);
  const excerptsById = new Map(parts.map((run) => [run.id, run]));
  const changesById = new Map(changes.map((change) => [change.run.id, change]));
  return {
    whole,
    searched: (id) => excerptsById.get(id) ?? whole(id),
    change: (id) => must(changesById.get(id), "a chunk's delta"),
  };
}
