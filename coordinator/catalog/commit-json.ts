/**
 * A commit as every log stores it: a line of JSON, or several if it is large. That is the commit as it is in memory, but for some names that the
 * format fixes. An aggregation is a `fold` there, a run's tombstones are its `kills`, and a stamp is `job` and `open`.
 */
import { inGroups } from "../../shared/base/collections.ts";
import type { RunSummary } from "../../shared/wire/protocol/messages.ts";
import type { Change, Chunk, Commit } from "./model.ts";

type Of<Kind extends Change["kind"]> = Change & { readonly kind: Kind };
type StoredChunk = Omit<Chunk, "runs"> & { runs: (Omit<RunSummary, "tombstones"> & { kills: number })[] };
type StoredChange =
  | Exclude<Change, Of<"aggregation" | "viewChunks" | "chunks">>
  | { kind: "fold"; id: number }
  | (Omit<Of<"viewChunks">, "aggregation"> & { fold: number })
  | (Omit<Of<"chunks">, "put"> & { put: StoredChunk[] });

/** A line that has `more` is not the last of its commit. */
type StoredCommit = Omit<Commit, "stamp" | "changes"> & {
  job?: number;
  open?: number[];
  more?: true;
  changes: StoredChange[];
};

/** A restore may bring millions of changes, and a string has a longest length. */
const CHANGES_PER_LINE = 10_000;
/** A block of batch ids counts as one change for every so many bytes. */
const CHANGE_BYTES = 500;

export function* linesOf(commits: Iterable<Commit>): Generator<string> {
  for (const commit of commits) yield* linesOfCommit(commit);
}

function* linesOfCommit({ stamp, changes, ...rest }: Commit): Generator<string> {
  const open = stamp?.open.length ? stamp.open : undefined;
  const [first = [], ...later] = inGroups(changes, CHANGES_PER_LINE, (change) =>
    change.kind === "batchBlock" ? change.block.packed.length / CHANGE_BYTES : 1,
  );
  for (const [i, own] of [first, ...later].entries()) {
    const more = i < later.length || undefined;
    yield JSON.stringify({ ...rest, job: stamp?.lastJob, open, more, changes: own.map(toStored) });
  }
}

/** A function that takes lines in their order, and gives `replay` each commit whose last line has come. */
export function commitReader(replay: (commit: Commit) => void): (line: string) => void {
  let begun: StoredCommit[] = [];
  return (line) => {
    const stored: StoredCommit = JSON.parse(line);
    // No two attempts at a commit have one floor, so any other lines are those of one that was broken off.
    begun = [...begun.filter(({ idFloor }) => idFloor === stored.idFloor), stored];
    const { job, open = [], more, ...rest } = stored;
    if (more) return;
    const changes = begun.splice(0).flatMap((part) => part.changes.map(fromStored));
    replay({ ...rest, ...(job !== undefined && { stamp: { lastJob: job, open } }), changes });
  };
}

function toStored(change: Change): StoredChange {
  if (change.kind === "aggregation") return { kind: "fold", id: change.id };
  if (change.kind === "viewChunks") {
    const { aggregation, ...rest } = change;
    return { ...rest, fold: aggregation };
  }
  if (change.kind !== "chunks") return change;
  const runsOf = ({ runs }: Chunk) =>
    runs.map(({ id, rows, tombstones, bytes }) => ({ id, rows, kills: tombstones, bytes }));
  return { ...change, put: change.put.map((chunk) => ({ ...chunk, runs: runsOf(chunk) })) };
}

function fromStored(change: StoredChange): Change {
  if (change.kind === "fold") return { kind: "aggregation", id: change.id };
  if (change.kind === "viewChunks") {
    const { fold, ...rest } = change;
    return { ...rest, aggregation: fold };
  }
  if (change.kind !== "chunks") return change;
  const runsOf = ({ runs }: StoredChunk) =>
    runs.map(({ id, rows, kills, bytes }) => ({ id, rows, tombstones: kills, bytes }));
  return { ...change, put: change.put.map((chunk) => ({ ...chunk, runs: runsOf(chunk) })) };
}
