import { type Box, overlaps, union } from "../../shared/geometry/box.ts";

interface Entry {
  readonly id: number;
  readonly box: Box;
}

type Tree = Entry | { readonly box: Box; readonly children: readonly Tree[] };

const LEAF_ENTRIES = 6;

/**
 * Finds the boxes that overlap a window, at a cost that follows the answer.
 *
 * Boxes sit in a few packed trees that never change, each at least twice as large as the next. New and changed boxes make
 * a new small tree, which swallows those of its own size; an entry that has been replaced is skipped until then.
 */
export class BoxIndex {
  private readonly current = new Map<number, Entry>();
  private readonly trees: { readonly root: Tree; readonly entries: readonly Entry[] }[] = [];
  private pending: Entry[] = [];

  set(id: number, box: Box): void {
    const entry = { id, box };
    this.current.set(id, entry);
    this.pending.push(entry);
    if (this.pending.length > 2 * this.current.size) this.flush();
  }

  delete(id: number): void {
    this.current.delete(id);
  }

  /** A box around them all, perhaps a loose one. */
  get bounds(): Box | undefined {
    this.flush();
    return this.trees.length > 0 ? this.trees.map(({ root }) => root.box).reduce(union) : undefined;
  }

  overlapping(window: Box, visit: (id: number) => void): void {
    this.flush();
    const search = (tree: Tree): void => {
      if (!overlaps(tree.box, window)) return;
      if ("children" in tree) for (const child of tree.children) search(child);
      else if (this.current.get(tree.id) === tree) visit(tree.id);
    };
    for (const { root } of this.trees) search(root);
  }

  private flush(): void {
    if (this.pending.length === 0) return;
    let entries = this.pending;
    this.pending = [];
    while ((this.trees.at(-1)?.entries.length ?? Infinity) < 2 * entries.length) {
      entries = entries.concat(this.trees.pop()?.entries ?? []);
    }
    entries = entries.filter((entry) => this.current.get(entry.id) === entry);
    if (entries.length > 0) this.trees.push({ root: pack(entries, 0), entries });
  }
}

/** Halves the entries along each axis in turn. */
function pack(entries: readonly Entry[], axis: number): Tree {
  let children: readonly Tree[] = entries;
  if (entries.length > LEAF_ENTRIES) {
    const sorted = entries.toSorted((a, b) => a.box.low[axis] - b.box.low[axis]);
    const next = (axis + 1) % entries[0].box.low.length;
    children = [pack(sorted.slice(0, sorted.length >> 1), next), pack(sorted.slice(sorted.length >> 1), next)];
  }
  return { box: children.map((child) => child.box).reduce(union), children };
}
