import { sumOf } from "../../shared/base/collections.ts";
import { type Part, partsOf } from "../execution/index.ts";
import type { Feed, NodeSource, Stage } from "../sql/index.ts";
import type { Database, OpenRequest, Snapshot, Transaction, Unbuilt, Write } from "../storage/index.ts";

/** How a build takes its turns, and for whom. */
export interface Builder {
  readonly database: Database;
  readonly write: Write;
  readonly request?: OpenRequest;
}

/** One feed of a stage that is being built, and what has yet to be read of it. */
export interface FeedBuild {
  readonly stage: Stage;
  readonly feed: Feed<NodeSource>;
  readonly feedIndex: number;
  readonly unbuilt: Unbuilt;
}

export function partsLeft(snapshot: Snapshot, { feed, unbuilt }: FeedBuild): Part[] {
  return partsOf(snapshot, feed.source).filter(({ id }) => unbuilt.parts.has(id));
}

/** Counts some parts as built once the transaction commits. */
export function markRead({ snapshot, writes }: Transaction, build: FeedBuild, read: ReadonlySet<number>): void {
  const { unbuilt } = build;
  const left = partsLeft(snapshot, build);
  writes.onCommit(() => {
    unbuilt.draft = undefined;
    unbuilt.parts.clear();
    for (const { id } of left) if (!read.has(id)) unbuilt.parts.add(id);
    unbuilt.rowsRead += sumOf(left, ({ id, rows }) => (read.has(id) ? rows : 0));
    unbuilt.rowsLeft = sumOf(left, ({ id, rows }) => (read.has(id) ? 0 : rows));
  });
}
