import { inGroups, sumOf } from "../../shared/base/collections.ts";
import { fail, must } from "../../shared/base/errors.ts";
import { kindOf } from "../../shared/data/columns/column.ts";
import { type Attribute, fieldsOf, foldName } from "../../shared/data/schema.ts";
import { parseOldBatchId } from "../../shared/wire/protocol/sources.ts";
import { BEGINNING } from "../../shared/wire/protocol/stamp.ts";
import { BatchIds } from "./batch-ids.ts";
import {
  type AggregationEntry,
  type ArrayEntry,
  type AutomaticIndex,
  type Change,
  type ChunksChange,
  type Commit,
  type IndexDefinition,
  isMember,
  type Kept,
  keepersOf,
  lostIn,
  type NodeState,
  type PlainView,
  type Policy,
  type Rule,
  runsOf,
  type SettingValue,
  type ViewDefinition,
} from "./model.ts";
import { aggregationWithout, arrayWithout } from "./renumber.ts";
import type { SavedWindow } from "./saved-window.ts";
import { suggestion } from "./suggest.ts";

const ITEMS_PER_RECORD = 10_000;
/** About what an entry takes in memory: a chunk with its runs, or a batch of a history. */
const ENTRY_BYTES = 600;

export type Relation =
  { readonly kind: "array"; readonly array: ArrayEntry } | { readonly kind: "view"; readonly view: ViewDefinition };

export function headingOf(relation: Relation): { id: number; name: string } {
  const { id, name = "" } = relation.kind === "view" ? relation.view : relation.array;
  return { id, name };
}

/**
 * All that has been committed. It changes only through `apply`, in one step, so whoever reads it without waiting sees
 * one version.
 */
export class Catalog {
  version = 0;
  idFloor = 1;
  cluster?: string;
  /** The format of the release that last opened it, which says what its views' SQL means. */
  format?: number;
  /** Which jobs have committed. */
  stamp = BEGINNING;
  /** The planner's window, as of the last checkpoint. */
  window: SavedWindow = [];
  /** A node's place in this list is its number everywhere else. */
  readonly nodes: string[] = [];
  /** The state of every node that has ever joined, by its id. */
  readonly nodeStates = new Map<string, NodeState>();
  /** Replaced, never changed in place, so that frozen copies can share it. */
  settings: ReadonlyMap<string, SettingValue> = new Map();
  readonly arrays = new Map<number, ArrayEntry>();
  /** Each view comes after the views that it reads. */
  readonly views = new Map<number, ViewDefinition>();
  /** By folded name. */
  readonly plainViews = new Map<string, PlainView>();
  readonly aggregations = new Map<number, AggregationEntry>();
  /** Replaced, never changed in place, so that frozen copies can share it. */
  indexes: readonly IndexDefinition[] = [];
  /** Only a coordinator that starts acts on these, so frozen copies lack them. */
  automaticIndexes: readonly AutomaticIndex[] = [];
  /** Replaced, never changed in place, so that frozen copies can share it. */
  policies: ReadonlyMap<number, Policy> = new Map();
  /**
   * The maps of chunks and the histories that a frozen copy holds too. They are copied before they are next changed.
   */
  private readonly shared = new WeakSet<object>();

  /** A copy that stays at this version. It takes time for each array and view, but not for each chunk. */
  frozen(): Catalog {
    const { version, stamp, cluster, nodes, settings, indexes, policies, arrays, views, aggregations } = this;
    for (const { chunks } of [...arrays.values(), ...aggregations.values()]) this.shared.add(chunks);
    for (const { history } of arrays.values()) this.shared.add(history);
    const maps = {
      arrays: new Map(arrays),
      views: new Map(views),
      plainViews: new Map(this.plainViews),
      aggregations: new Map(aggregations),
    };
    return Object.assign(new Catalog(), {
      version,
      stamp,
      cluster,
      settings,
      indexes,
      policies,
      nodes: [...nodes],
      ...maps,
    });
  }

  /** About the memory that it takes. */
  get bytes(): number {
    return sumOf(
      this.arrays.values(),
      ({ chunks, history, sources, batches }) =>
        ENTRY_BYTES * (chunks.size + history.length + sources.size) + batches.bytes,
    );
  }

  /** The views that users see. */
  get namedViews(): ViewDefinition[] {
    return [...this.views.values()].filter((view) => !view.building);
  }

  find(name: string): Relation | undefined {
    const isNamed = (entry: { name?: string }): boolean =>
      entry.name !== undefined && foldName(entry.name) === foldName(name);
    const array = [...this.arrays.values()].find(isNamed);
    const view = this.namedViews.find(isNamed);
    return array ? { kind: "array", array } : view && { kind: "view", view };
  }

  get(name: string): Relation {
    return this.find(name) ?? fail("not_found", this.absenceOf(name));
  }

  /** The message for a name that `find` does not know. */
  absenceOf(name: string): string {
    if (this.plainViews.has(foldName(name)))
      return `${name} is a plain view, which stores no rows; change the arrays that it reads, or to index or watch it, make it a MATERIALIZED VIEW`;
    const names = [...this.arrays.values(), ...this.namedViews, ...this.plainViews.values()].flatMap(
      (entry) => entry.name ?? [],
    );
    return `there is no array or view named ${name}${suggestion(name, names)}`;
  }

  /** The array or view with this id, if users can see it. */
  relation(id: number): Relation | undefined {
    const [array, view] = [this.arrays.get(id), this.views.get(id)];
    if (array?.name !== undefined) return { kind: "array", array };
    return view && !view.building ? { kind: "view", view } : undefined;
  }

  /** The array that a batch names. */
  writable(name: string): ArrayEntry {
    const relation = this.get(name);
    return relation.kind === "array"
      ? relation.array
      : fail("bad_input", `${name} is a view; change the arrays that it reads instead`);
  }

  array(id: number): ArrayEntry {
    return must(this.arrays.get(id), `array ${id}`);
  }

  /** The name of the array or view that an array or a stage is part of. Undefined if that is gone. */
  ownerOf(id: number): string | undefined {
    const owner = [...this.arrays.values()].find(({ directory }) => directory === id) ?? this.arrays.get(id);
    return owner?.name ?? [...this.views.values()].find(({ stages }) => stages.includes(id))?.name;
  }

  /** Those `among` some views that read an array or a view, even through others. Each comes after those that it reads. */
  viewsOn(id: number, among = this.namedViews): ViewDefinition[] {
    const reached = new Set([id]);
    return among.filter((view) => view.reads.some((read) => reached.has(read.id)) && reached.add(view.id));
  }

  /** Some names, folded, and all that the plain views among them read, even through others. */
  namesUnder(names: readonly string[]): Set<string> {
    const reached = new Set(names.map(foldName));
    for (const name of reached)
      for (const read of this.plainViews.get(name)?.reads ?? []) reached.add(foldName(read.name));
    return reached;
  }

  get rules(): [id: number, rule: Rule][] {
    return [...this.policies].flatMap(([id, policy]) => (policy.kind === "rule" ? [[id, policy]] : []));
  }

  /** How long a batch may take to reach a view, if it has been given a target. */
  freshnessMsOf(view: number): number | undefined {
    const policy = this.policies.get(view);
    return policy?.kind === "freshness" ? policy.ms : undefined;
  }

  *allRuns(): Generator<Kept & { readonly run: number }> {
    for (const array of this.arrays.values()) yield* runsOf(array);
  }

  /** The runs that a node must have on its disk. */
  runsOn(node: number): number[] {
    return [...this.allRuns()].flatMap((kept) => (keepersOf(kept).includes(node) ? kept.run : []));
  }

  /** The runs that fewer than `replicas` nodes have. */
  runsShortOf(replicas: number): number[] {
    if (replicas === 1) return [];
    return [...this.allRuns()].flatMap((kept) => (keepersOf(kept).length < replicas ? kept.run : []));
  }

  apply({ version, idFloor, stamp = this.stamp, changes }: Commit): void {
    this.stamp = stamp;
    this.version = version;
    this.idFloor = idFloor;
    for (const change of changes) this.applyChange(change);
  }

  /** Commits of bounded size that would make this catalog from nothing. */
  *snapshot(): Generator<Commit> {
    const { version, idFloor, stamp } = this;
    const commit = (changes: Change[]): Commit => ({ version, idFloor, stamp, changes });
    const parts = <T>(items: Iterable<T>): Iterable<T[]> => inGroups(items, ITEMS_PER_RECORD, () => 1);
    yield commit([
      { kind: "cluster", id: must(this.cluster, "the cluster's id"), format: this.format },
      { kind: "window", window: this.window },
      ...[...this.nodeStates].map(([id, state]): Change => ({ kind: "node", id, state })),
      ...[...this.settings].map(([name, value]): Change => ({ kind: "setting", name, value })),
    ]);
    for (const entry of this.arrays.values()) {
      const { chunks, batches, sources, history, ...array } = entry;
      yield commit([{ kind: "array", array }]);
      for (const put of parts(chunks.values())) yield commit([{ kind: "chunks", array: array.id, put, removed: [] }]);
      for (const part of parts(history))
        yield commit(part.map((added) => ({ kind: "history", array: array.id, added, since: array.since })));
      for (const part of parts(idsAndPlacesOf(entry))) yield commit(part);
    }
    for (const view of this.views.values()) yield commit([{ kind: "view", view }]);
    for (const view of this.plainViews.values()) yield commit([{ kind: "plainView", name: view.name, view }]);
    for (const index of this.indexes) yield commit([{ kind: "index", index }]);
    if (this.automaticIndexes.length > 0) yield commit([{ kind: "automaticIndexes", indexes: this.automaticIndexes }]);
    for (const [id, policy] of this.policies) yield commit([{ kind: "policy", id, policy }]);
    for (const { id, chunks } of this.aggregations.values()) {
      yield commit([{ kind: "aggregation", id }]);
      for (const put of parts(chunks.values()))
        yield commit([{ kind: "viewChunks", aggregation: id, put, removed: [] }]);
    }
  }

  private applyChange(change: Change): unknown {
    switch (change.kind) {
      case "cluster":
        return Object.assign(this, { cluster: change.id, format: change.format });
      case "window":
        return Object.assign(this, { window: change.window });
      case "node":
        return this.setNodeState(change.id, change.state);
      case "setting":
        return Object.assign(this, { settings: new Map(this.settings).set(change.name, change.value) });
      case "index":
        return Object.assign(this, { indexes: [...this.indexes, change.index] });
      case "automaticIndexes":
        return Object.assign(this, { automaticIndexes: change.indexes });
      case "policy":
        return this.setPolicy(change.id, change.policy);
      case "array":
        return this.arrays.set(change.array.id, {
          ...change.array,
          chunks: new Map(),
          batches: change.replaces === undefined ? new BatchIds() : this.array(change.replaces).batches,
          sources: change.replaces === undefined ? new Map() : this.array(change.replaces).sources,
          history: [],
        });
      case "view":
        return this.views.set(change.view.id, change.view);
      case "plainView":
        return change.view
          ? this.plainViews.set(foldName(change.name), change.view)
          : this.plainViews.delete(foldName(change.name));
      case "rename": {
        const [{ id, name }, view] = [change, this.views.get(change.id)];
        return view ? this.views.set(id, { ...view, name }) : this.arrays.set(id, { ...this.array(id), name });
      }
      case "aggregation":
        return this.aggregations.set(change.id, { id: change.id, chunks: new Map(), lost: new Set() });
      case "column":
        return this.arrays.set(change.array, withColumn(this.array(change.array), change.attribute));
      case "schema":
        return this.arrays.set(change.array, { ...this.array(change.array), schema: change.schema });
      case "layout":
        return this.arrays.set(change.array, { ...this.array(change.array), layout: change.layout });
      case "grid":
        return this.arrays.set(change.array, withGrid(this.array(change.array), change));
      case "history":
        return this.extendHistory(change);
      case "historyRun":
        return this.replaceHistoryRun(change);
      case "drop":
        this.setPolicy(change.id, null);
        this.indexes = this.indexes.filter(({ id, relation }) => id !== change.id && relation !== change.id);
        return this.arrays.delete(change.id) || this.views.delete(change.id) || this.aggregations.delete(change.id);
      case "chunks":
        return this.update(this.arrays, change.array, change);
      case "viewChunks":
        return this.updateAggregation(change);
      case "source":
        return this.array(change.array).sources.set(change.source, change.place);
      case "batchBlock":
        return this.array(change.array).batches.addBlock(change.block);
      case "batch":
        return this.rememberBatch(change);
    }
  }

  private rememberBatch({ array, id, batch }: Change & { kind: "batch" }): void {
    const { batches, sources } = this.array(array);
    batches.add(id, batch);

    // Format 4 knew a stream's source only by its batches' ids, and those are forgotten in time.
    const old = parseOldBatchId(id);
    if (!old) return;
    const { result } = batch;
    const rowsById = old.offset + result.rows + result.rejected;
    const known = sources.get(old.source);
    if (!known || (known.checkpoints.length === 0 && known.rowsById < rowsById))
      sources.set(old.source, { rowsById, checkpoints: [], result });
  }

  private setPolicy(id: number, policy: Policy | null): void {
    const others = [...this.policies].filter(([own]) => own !== id);
    this.policies = new Map(policy ? [...others, [id, policy]] : others);
  }

  private setNodeState(id: string, state: NodeState): void {
    const node = this.nodes.indexOf(id);
    // A snapshot lists the states, so they must keep the order of the numbers.
    if (node < 0) this.nodeStates.delete(id);
    this.nodeStates.set(id, state);
    if (isMember(state) && node < 0) this.nodes.push(id);
    if (isMember(state) || node < 0) return;
    this.nodes.splice(node, 1);
    for (const array of this.arrays.values()) this.arrays.set(array.id, arrayWithout(node, array));
    for (const aggregation of this.aggregations.values())
      this.aggregations.set(aggregation.id, aggregationWithout(node, aggregation));
  }

  private updateAggregation(change: Change & { kind: "viewChunks" }): void {
    this.update(this.aggregations, change.aggregation, change);
    const aggregation = must(this.aggregations.get(change.aggregation), "an aggregation");
    const lost = lostIn([...change.put, ...[...aggregation.lost].flatMap((id) => aggregation.chunks.get(id) ?? [])]);
    this.aggregations.set(aggregation.id, { ...aggregation, lost });
  }

  private replaceHistoryRun({ array: id, run }: Change & { kind: "historyRun" }): void {
    const history = this.ownHistory(id);
    const at = history.findIndex((batch) => batch.runs.some((old) => old.run === run.run));
    history[at] = { ...history[at], runs: history[at].runs.map((old) => (old.run === run.run ? run : old)) };
  }

  /** The array's history, in a list that no frozen copy holds. */
  private ownHistory(id: number): ArrayEntry["history"] {
    const array = this.array(id);
    if (this.shared.has(array.history)) this.arrays.set(id, { ...array, history: [...array.history] });
    return this.array(id).history;
  }

  private extendHistory({ array: id, added, since }: Change & { kind: "history" }): void {
    const history = this.ownHistory(id);
    history.push(added);
    while (history.length > 0 && history[0].version <= since) history.shift();
    this.arrays.set(id, { ...this.array(id), since });
  }

  private update<Item extends { id: number }, Entry extends { readonly chunks: Map<number, Item> }>(
    entries: Map<number, Entry>,
    id: number,
    change: ChunksChange<Item>,
  ): void {
    const entry = must(entries.get(id), `the owner of chunks, ${id},`);
    const chunks = this.shared.has(entry.chunks) ? new Map(entry.chunks) : entry.chunks;
    for (const removed of change.removed) chunks.delete(removed);
    for (const item of change.put) chunks.set(item.id, item);
    entries.set(id, { ...entry, chunks });
  }
}

/** The changes that have an array remember its batch ids, and the places of its streams. */
export function* idsAndPlacesOf({ id: array, batches, sources }: ArrayEntry): Generator<Change> {
  for (const block of batches.blocks) yield { kind: "batchBlock", array, block };
  for (const [id, batch] of batches.latest) yield { kind: "batch", array, id, batch };
  for (const [source, place] of sources) yield { kind: "source", array, source, place };
}

function withGrid(array: ArrayEntry, { lengths, isUnsettled }: Change & { kind: "grid" }): ArrayEntry {
  const dimensions = array.schema.dimensions.map((dimension, axis) => ({ ...dimension, chunkLength: lengths[axis] }));
  return { ...array, schema: { ...array.schema, dimensions }, isUnsettled };
}

/** No run is rewritten. Each chunk tells the nodes which columns its runs should have, and they fill in NULLs. */
function withColumn(array: ArrayEntry, attribute: Attribute): ArrayEntry {
  const schema = { ...array.schema, attributes: [...array.schema.attributes, attribute] };
  const columns = fieldsOf(schema).map(({ type }) => kindOf(type));
  return { ...array, schema, chunks: new Map([...array.chunks].map(([id, chunk]) => [id, { ...chunk, columns }])) };
}
