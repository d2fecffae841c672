import { firstWhere, sumOf } from "../../shared/base/collections.ts";
import type { Box } from "../../shared/data/geometry/box.ts";
import type { ArraySchema, Attribute, Dimension } from "../../shared/data/schema.ts";
import type { ChunkRef, RunSummary, Sign } from "../../shared/wire/protocol/messages.ts";
import type { NamedLayout } from "../../shared/wire/protocol/scans.ts";
import type { Place } from "../../shared/wire/protocol/sources.ts";
import type { Stamp } from "../../shared/wire/protocol/stamp.ts";
import type { BatchBlock, BatchIds, RememberedBatch } from "./batch-ids.ts";
import type { SavedWindow } from "./saved-window.ts";

/** Stands in for a node's number where a chunk has no home yet. */
export const NO_NODE = -1;

/** The nodes that have something on disk: the one that works on it, and its *mirrors*, which only keep it. */
export interface Kept {
  readonly home: number;
  readonly mirrors?: readonly number[];
}

/** Never changed in place: a reader that holds one holds that version of the chunk. */
export interface Chunk extends Kept {
  readonly id: number;
  /** Holds every live row. The bounds of two chunks of an array never overlap. */
  readonly bounds: Box;
  readonly runs: readonly RunSummary[];
  readonly columns?: ChunkRef["columns"];
}

export interface ViewChunk {
  /** The id of the anchor's chunk, or the number of the bucket. */
  readonly id: number;
  /** `NO_NODE` if it was lost, and has yet to be recomputed. */
  readonly home: number;
  readonly copy: number;
  /** Set while the home's disk holds the current states. */
  readonly checkpoint?: number;
  /** Under `NEAREST`, if it is known: none of its rows needs a match from farther away, in the terms of the axes. */
  readonly reach?: number;
}

export interface ArrayDefinition {
  readonly id: number;
  /** Absent for a key directory and for a view's materialisation, which users do not see. */
  readonly name?: string;
  readonly schema: ArraySchema;
  /** The array that maps this one's keys to positions, if it has a key. */
  readonly directory?: number;
  /** The earliest version at which it can be read. */
  readonly since: number;
  /** Absent until the array is first given a layout. Until then its rows lie by position. */
  readonly layout?: ArrayLayout;
  /** Set from when the array gets a new grid until its chunks have been cut to that grid. */
  readonly isUnsettled?: boolean;
}

export interface ArrayLayout extends NamedLayout {
  /** Set if a user chose it. */
  readonly isPinned: boolean;
}

/** An array or a view that a view's SQL names. */
export interface Read {
  readonly id: number;
  /** How many attributes an array had when the view was made. The view does not see later ones. */
  readonly attributes?: number;
}

export interface ViewDefinition {
  readonly id: number;
  readonly name: string;
  /** Its `SELECT`, as it was written. */
  readonly sql: string;
  /** The dimensions that its `CREATE` declares, if it declares any. */
  readonly dimensions?: readonly Dimension[];
  readonly reads: readonly Read[];
  /** The ids of its materialisations and aggregations, in the order in which its SQL gives rise to them. */
  readonly stages: readonly number[];
  /** The version that made it. */
  readonly since: number;
  /** Set until it is built. No name reaches it meanwhile. */
  readonly building?: boolean;
  /**
   * What the upgrade from format 4 has yet to do for it. Until it is built again, its stages are empty and it cannot be
   * read.
   */
  readonly upgrade?: "check" | "build";
}

/** A query with a name, which stores no rows. It finds what it reads by name, each time that it is read. */
export interface PlainView {
  readonly name: string;
  readonly sql: string;
  /** The names that its `CREATE` gives to its first columns. */
  readonly columns?: readonly string[];
  /** What its SQL names, as in a `Read`. */
  readonly reads: readonly { readonly name: string; readonly attributes?: number }[];
}

/** An index that a user made. Only this is stored of it, as all else follows from the rows. */
export interface IndexDefinition {
  readonly id: number;
  readonly name: string;
  /** The id of an array or a view. The index goes with it. */
  readonly relation: number;
  readonly column: string;
}

/** An index that the tuner chose, and may drop again. One whose relation has gone means nothing. */
export interface AutomaticIndex extends Omit<IndexDefinition, "id"> {
  /** Why it was built, and the gain that was expected of it then. */
  readonly reason: string;
  readonly gain: number;
}

/** Rows that a batch inserted, or removed, in the chunks of one node. */
export interface HistoryRun extends Kept {
  readonly run: number;
  readonly bytes: number;
  readonly sign: Sign;
}

/** How many rows a batch added to its array, and took away. A row that it replaced counts in both. */
export interface RowCounts {
  inserted: number;
  deleted: number;
}

export interface HistoryEntry {
  readonly version: number;
  readonly dateMs: number;
  /** If the array had no rows before the batch, none need be kept to undo it. */
  readonly wasEmpty: boolean;
  readonly runs: readonly HistoryRun[];
  /** Absent for a batch of format 4. */
  readonly counts?: Readonly<RowCounts>;
}

/** How many batches of a history came after `version`. */
export function countAfter(history: readonly HistoryEntry[], version: number): number {
  return history.length - firstWhere(0, history.length, (i) => history[i].version > version);
}

export interface ArrayEntry extends ArrayDefinition {
  readonly chunks: Map<number, Chunk>;
  readonly batches: BatchIds;
  /** How far each stream's source has been loaded, by its name. None is ever forgotten. */
  readonly sources: Map<string, Place>;
  /** The batches after version `since`, oldest first. */
  readonly history: HistoryEntry[];
}

export interface AggregationEntry {
  readonly id: number;
  readonly chunks: Map<number, ViewChunk>;
  /** The ids of the view chunks that are lost, and have yet to be recomputed. */
  readonly lost: ReadonlySet<number>;
}

/** A node is `filling` until it has its share. One that is `down` or `retired` holds nothing, and has no number. */
export type NodeState = "up" | "filling" | "down" | "retired";

export function isMember(state: NodeState): boolean {
  return state === "up" || state === "filling";
}

export type SettingValue = string | number | boolean;

/** What is known of a setting that some work needs: the nearest values at which that has failed, and has succeeded. */
export interface Bracket {
  readonly failing: number;
  readonly working?: number;
}

export interface Rule {
  readonly kind: "rule";
  readonly name: string;
  /** The table under `sys.` that it watches, and its condition as it was written. */
  readonly source: "findings" | "requests";
  readonly condition: string;
  readonly action: { readonly kind: "log" | "throttle" | "cancel" } | { readonly kind: "post"; readonly url: string };
}

/** What the batches of an array, and the builds of views on it, were found to need. */
export interface Remedy {
  readonly kind: "remedy";
  readonly dateMs: number;
  /** It holds only while the settings and the nodes' memory are as this says. */
  readonly circumstances: string;
  readonly sliceRows?: Bracket;
  readonly timeoutMs?: Bracket;
}

interface Freshness {
  readonly kind: "freshness";
  readonly ms: number;
  /** When the target was set. Earlier batches are not held to it. */
  readonly sinceDateMs?: number;
}

/** What the doctor has been told, or has learnt. A freshness target has its view's id, and a remedy its array's. */
export type Policy = Rule | Remedy | Freshness;

/** Chunks that are added or replaced, and the ids of chunks that go. */
export interface ChunksChange<Item> {
  readonly put: readonly Item[];
  readonly removed: readonly number[];
}

/** One step of a commit. These are stored (`commit-json.ts`), so a change to one is a change of the format. */
export type Change =
  /** `format` is absent in a catalog of format 4. */
  | { readonly kind: "cluster"; readonly id: string; readonly format?: number }
  | { readonly kind: "node"; readonly id: string; readonly state: NodeState }
  | { readonly kind: "setting"; readonly name: string; readonly value: SettingValue }
  /** An array that `replaces` another takes over its batch ids and its sources. */
  | { readonly kind: "array"; readonly array: ArrayDefinition; readonly replaces?: number }
  | { readonly kind: "schema"; readonly array: number; readonly schema: ArraySchema }
  | { readonly kind: "view"; readonly view: ViewDefinition }
  /** A null `view` drops it. */
  | { readonly kind: "plainView"; readonly name: string; readonly view: PlainView | null }
  | { readonly kind: "rename"; readonly id: number; readonly name: string }
  | { readonly kind: "index"; readonly index: IndexDefinition }
  /** Replaces the whole list. */
  | { readonly kind: "automaticIndexes"; readonly indexes: readonly AutomaticIndex[] }
  | { readonly kind: "layout"; readonly array: number; readonly layout: ArrayLayout }
  | {
      readonly kind: "grid";
      readonly array: number;
      readonly lengths: readonly (number | null)[];
      readonly isUnsettled: boolean;
    }
  | { readonly kind: "policy"; readonly id: number; readonly policy: Policy | null }
  | { readonly kind: "window"; readonly window: SavedWindow }
  | { readonly kind: "aggregation"; readonly id: number }
  | { readonly kind: "column"; readonly array: number; readonly attribute: Attribute }
  | { readonly kind: "history"; readonly array: number; readonly added: HistoryEntry; readonly since: number }
  | { readonly kind: "historyRun"; readonly array: number; readonly run: HistoryRun }
  | { readonly kind: "drop"; readonly id: number }
  | ({ readonly kind: "chunks"; readonly array: number } & ChunksChange<Chunk>)
  | ({ readonly kind: "viewChunks"; readonly aggregation: number } & ChunksChange<ViewChunk>)
  | { readonly kind: "source"; readonly array: number; readonly source: string; readonly place: Place }
  | { readonly kind: "batchBlock"; readonly array: number; readonly block: BatchBlock }
  | { readonly kind: "batch"; readonly array: number; readonly id: string; readonly batch: RememberedBatch };

export interface Commit {
  readonly version: number;
  /** No id from here up has been used. */
  readonly idFloor: number;
  /** Absent if no job made it. */
  readonly stamp?: Stamp;
  readonly changes: readonly Change[];
}

export function liveRowsOf(chunk: Chunk): number {
  return sumOf(chunk.runs, (run) => run.rows - run.tombstones);
}

export function bytesOfChunk(chunk: Chunk): number {
  return sumOf(chunk.runs, (run) => run.bytes);
}

export function refOf({ runs, home, columns }: Chunk): ChunkRef {
  return { runs: runs.map((run) => run.id), home, ...(columns && { columns }) };
}

/** Every run that an array keeps on disk: in its chunks, and in its history. */
export function* runsOf({ chunks, history }: ArrayEntry): Generator<Kept & { readonly run: number }> {
  for (const { runs, home, mirrors } of chunks.values()) for (const { id } of runs) yield { run: id, home, mirrors };
  for (const { runs } of history) yield* runs;
}

export function keepersOf({ home, mirrors = [] }: Kept): number[] {
  return [home, ...mirrors];
}

/** The runs that a node keeps of what `changes` put in the catalog. */
export function runsPutOn(node: number, changes: readonly Change[]): Set<number> {
  const isHere = (kept: Kept): boolean => keepersOf(kept).includes(node);
  return new Set(
    changes.flatMap((change) => {
      if (change.kind === "historyRun") return isHere(change.run) ? change.run.run : [];
      return change.kind === "chunks" ? change.put.filter(isHere).flatMap((chunk) => refOf(chunk).runs) : [];
    }),
  );
}

export function lostViewChunk(id: number): ViewChunk {
  return { id, home: NO_NODE, copy: 0 };
}

export function lostIn(chunks: readonly ViewChunk[]): Set<number> {
  return new Set(chunks.flatMap(({ id, home }) => (home === NO_NODE ? id : [])));
}
