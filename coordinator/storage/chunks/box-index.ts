import { upTo } from "../../../shared/base/collections.ts";
import { type Box, union } from "../../../shared/data/geometry/box.ts";

interface Entry {
  readonly id: number;
  readonly box: Box;
}

interface Tree {
  readonly box: Box;
  readonly children: readonly (Tree | Entry)[];
  /** Each child's low ends, then its high ends. In one flat array they are searched several times as fast. */
  readonly boxes: Float64Array;
}

const LEAF_ENTRIES = 16;
const BRANCHES = 4;

/**
 * Finds the boxes that overlap a window, at a cost that follows the answer.
 *
 * Boxes sit in a few packed trees that never change, each at least twice as large as the next. New and changed boxes
 * make a new small tree, which swallows those of its own size; an entry that has been replaced is skipped until then.
 */
export class BoxIndex {
  private readonly current = new Map<number, Entry>();
  private readonly trees: { readonly root: Tree; readonly entries: readonly Entry[] }[] = [];
  private pending: Entry[] = [];
  private around?: Box;

  set(id: number, box: Box): void {
    const entry = { id, box };
    this.current.set(id, entry);
    this.pending.push(entry);
    if (this.pending.length > 2 * this.current.size) this.flush();
  }

  delete(id: number): void {
    this.current.delete(id);
  }

  /** A box around all the entries, perhaps a loose one. */
  get bounds(): Box | undefined {
    this.flush();
    return this.around;
  }

  overlapping(window: Box, visit: (id: number) => void): void {
    this.flush();
    for (const { root } of this.trees) this.search(root, window, visit);
  }

  /** Visits the boxes that pass `test`, which must also pass any box around one of them. */
  where(test: (box: Box) => boolean, visit: (id: number) => void): void {
    const descend = (node: Tree | Entry): void => {
      if (!test(node.box)) return;
      if ("children" in node) node.children.forEach(descend);
      else if (this.current.get(node.id) === node) visit(node.id);
    };
    this.flush();
    for (const { root } of this.trees) descend(root);
  }

  private search(tree: Tree, window: Box, visit: (id: number) => void): void {
    const { boxes, children } = tree;
    const { low, high } = window;
    const rank = low.length;
    for (let child = 0, at = 0; child < children.length; child++, at += 2 * rank) {
      let axis = 0;
      while (axis < rank && boxes[at + axis] <= high[axis] && boxes[at + rank + axis] >= low[axis]) axis++;
      if (axis < rank) continue;
      const found = children[child];
      if ("children" in found) this.search(found, window, visit);
      else if (this.current.get(found.id) === found) visit(found.id);
    }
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
    this.around = this.trees.length > 0 ? this.trees.map(({ root }) => root.box).reduce(union) : undefined;
  }
}

/** Quarters the entries along each axis in turn. */
function pack(entries: readonly Entry[], axis: number): Tree {
  const rank = entries[0].box.low.length;
  let children: Tree["children"] = entries;
  if (entries.length > LEAF_ENTRIES) {
    const keys = entries.map(({ box }) => box.low[axis]);
    const sorted = upTo(entries.length)
      .sort((a, b) => keys[a] - keys[b])
      .map((i) => entries[i]);
    const step = Math.ceil(entries.length / BRANCHES);
    children = upTo(Math.ceil(entries.length / step)).map((i) =>
      pack(sorted.slice(i * step, (i + 1) * step), (axis + 1) % rank),
    );
  }
  const boxes = new Float64Array(2 * rank * children.length);
  for (const [child, { box }] of children.entries()) {
    for (let each = 0; each < rank; each++) {
      boxes[2 * rank * child + each] = box.low[each];
      boxes[2 * rank * child + rank + each] = box.high[each];
    }
  }
  return { box: children.map((child) => child.box).reduce(union), children, boxes };
}
