import { inGroups } from "../../shared/collections.ts";
import { fail, must } from "../../shared/errors.ts";
import { foldName } from "../../shared/schema.ts";
import { suggestion } from "../sql/suggest.ts";
import type { ArrayEntry, Change, Commit, SettingValue, ViewEntry } from "./model.ts";

const BATCH_IDS_KEPT = 100_000;
const ITEMS_PER_RECORD = 10_000;

export type Relation =
  { readonly kind: "array"; readonly array: ArrayEntry } | { readonly kind: "view"; readonly view: ViewEntry };

/** All that has been committed. It changes only through `apply`, in one step, so whoever reads it without waiting sees one version. */
export class Catalog {
  version = 0;
  idFloor = 1;
  cluster?: string;
  /** A node's place in this list is its number everywhere else. */
  readonly nodes: string[] = [];
  readonly settings = new Map<string, SettingValue>();
  readonly arrays = new Map<number, ArrayEntry>();
  readonly views = new Map<number, ViewEntry>();

  find(name: string): Relation | undefined {
    const isNamed = (entry: { name?: string }): boolean =>
      entry.name !== undefined && foldName(entry.name) === foldName(name);
    const array = [...this.arrays.values()].find(isNamed);
    const view = [...this.views.values()].find(isNamed);
    return array ? { kind: "array", array } : view && { kind: "view", view };
  }

  get(name: string): Relation {
    const names = (): string[] =>
      [...this.arrays.values(), ...this.views.values()].flatMap((entry) => entry.name ?? []);
    return this.find(name) ?? fail("not_found", `there is no array or view named ${name}${suggestion(name, names())}`);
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

  viewsOn(array: number): ViewEntry[] {
    return [...this.views.values()].filter((view) => view.arrays.includes(array));
  }

  hasChunksOn(node: string): boolean {
    const home = this.nodes.indexOf(node);
    return [...this.arrays.values()].some(({ chunks }) => [...chunks.values()].some((chunk) => chunk.home === home));
  }

  apply({ version, idFloor, changes }: Commit): void {
    this.version = version;
    this.idFloor = idFloor;
    for (const change of changes) this.applyChange(change);
  }

  /** Commits of bounded size that would make this catalog from nothing. */
  *snapshot(): Generator<Commit> {
    const commit = (changes: Change[]): Commit => ({ version: this.version, idFloor: this.idFloor, changes });
    const parts = <T>(items: Iterable<T>): Iterable<T[]> => inGroups(items, ITEMS_PER_RECORD, () => 1);
    yield commit([
      { kind: "cluster", id: must(this.cluster, "the cluster's id") },
      ...this.nodes.map((id): Change => ({ kind: "node", id })),
      ...[...this.settings].map(([name, value]): Change => ({ kind: "setting", name, value })),
    ]);
    for (const { chunks, batches, ...array } of this.arrays.values()) {
      yield commit([{ kind: "array", array }]);
      for (const put of parts(chunks.values())) yield commit([{ kind: "chunks", array: array.id, put, removed: [] }]);
      for (const part of parts(batches))
        yield commit(part.map(([id, batch]) => ({ kind: "batch", array: array.id, id, batch })));
    }
    for (const { chunks, ...view } of this.views.values()) {
      yield commit([{ kind: "view", view }]);
      for (const put of parts(chunks.values())) yield commit([{ kind: "viewChunks", view: view.id, put, removed: [] }]);
    }
  }

  private applyChange(change: Change): unknown {
    switch (change.kind) {
      case "cluster":
        return Object.assign(this, { cluster: change.id });
      case "node":
        return this.nodes.push(change.id);
      case "setting":
        return this.settings.set(change.name, change.value);
      case "array":
        return this.arrays.set(change.array.id, { ...change.array, chunks: new Map(), batches: new Map() });
      case "view":
        return this.views.set(change.view.id, { ...change.view, chunks: new Map() });
      case "drop":
        return this.arrays.delete(change.id) || this.views.delete(change.id);
      case "chunks":
        return update(this.array(change.array).chunks, change);
      case "viewChunks":
        return update(must(this.views.get(change.view), `view ${change.view}`).chunks, change);
      case "batch": {
        const batches = this.array(change.array).batches.set(change.id, change.batch);
        const [oldest] = batches.keys();
        return batches.size > BATCH_IDS_KEPT && batches.delete(oldest);
      }
    }
  }
}

function update<T extends { id: number }>(
  items: Map<number, T>,
  change: { put: readonly T[]; removed: readonly number[] },
): void {
  for (const id of change.removed) items.delete(id);
  for (const item of change.put) items.set(item.id, item);
}
