/** Numbers from 0 up, in sets that can be united. One number of each set is its *root*. */
export class DisjointSets {
  /** For each number its parent, or for a root the opposite of its set's size. */
  private readonly parents: number[] = [];

  get length(): number {
    return this.parents.length;
  }

  /** Adds numbers, each in a set of its own, until there are so many. */
  growTo(length: number): this {
    while (this.parents.length < length) this.parents.push(-1);
    return this;
  }

  rootOf(number: number): number {
    const { parents } = this;
    let at = number;
    while (parents[at] >= 0) {
      const parent = parents[at];
      if (parents[parent] >= 0) parents[at] = parents[parent];
      at = parent;
    }
    return at;
  }

  sizeOf(root: number): number {
    return -this.parents[root];
  }

  unite(a: number, b: number): void {
    const { parents } = this;
    const [first, second] = [this.rootOf(a), this.rootOf(b)];
    if (first === second) return;
    const root = parents[first] <= parents[second] ? first : second;
    const other = first + second - root;
    parents[root] += parents[other];
    parents[other] = root;
  }
}
