/**
 * A commit as every log stores it: one line of JSON. That is the commit as it is in memory, but for some names that the
 * format fixes. An aggregation is a `fold` there, a run's tombstones are its `kills`, and a stamp is `job` and `open`.
 */
import type { RunSummary } from "../../shared/wire/protocol/messages.ts";
import type { Change, Chunk, Commit } from "./model.ts";

type Of<Kind extends Change["kind"]> = Change & { readonly kind: Kind };
type StoredChunk = Omit<Chunk, "runs"> & { runs: (Omit<RunSummary, "tombstones"> & { kills: number })[] };
type StoredChange =
  | Exclude<Change, Of<"aggregation" | "viewChunks" | "chunks">>
  | { kind: "fold"; id: number }
  | (Omit<Of<"viewChunks">, "aggregation"> & { fold: number })
  | (Omit<Of<"chunks">, "put"> & { put: StoredChunk[] });

type StoredCommit = Omit<Commit, "stamp" | "changes"> & { job?: number; open?: number[]; changes: StoredChange[] };

export function commitToJson({ stamp, changes, ...rest }: Commit): string {
  const open = stamp?.open.length ? stamp.open : undefined;
  return JSON.stringify({ ...rest, job: stamp?.lastJob, open, changes: changes.map(toStored) });
}

export function commitFromJson(json: string): Commit {
  const { job, open = [], changes, ...rest }: StoredCommit = JSON.parse(json);
  return { ...rest, ...(job !== undefined && { stamp: { lastJob: job, open } }), changes: changes.map(fromStored) };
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
