/**
 * Bytes that travel between one place and the nodes that join. Each join asks for some, but together they never cost
 * a node more than a cap: enough border strips are dearer than the whole chunk, and results for one row are summed up.
 *
 * With a cap of 100, three joins on one node that ask for 40 bytes each are charged 40, 40 and 20.
 */
export class Traffic {
  /** For each node that has asked: the node, the bytes asked for, and its cap. Few do, so a list beats a map. */
  private readonly entries: number[] = [];

  constructor(readonly capOn: (node: number) => number) {}

  /** Negative `bytes` take an earlier request back. Returns how many more bytes now travel. */
  ask(node: number, bytes: number): number {
    const { entries } = this;
    const at = this.placeOf(node);
    if (at === entries.length) entries.push(node, 0, this.capOn(node));
    const before = entries[at + 1];
    const cap = entries[at + 2];
    entries[at + 1] += bytes;
    return Math.min(before + bytes, cap) - Math.min(before, cap);
  }

  bytesOn(node: number): number {
    const at = this.placeOf(node);
    return at < this.entries.length ? Math.min(this.entries[at + 1], this.entries[at + 2]) : 0;
  }

  isCappedOn(node: number): boolean {
    return this.bytesOn(node) === this.capOn(node);
  }

  /** Visits each node that asks for something, with the bytes that travel. */
  eachNode(visit: (node: number, bytes: number) => void): void {
    const { entries } = this;
    for (let at = 0; at < entries.length; at += 3)
      if (entries[at + 1] > 0) visit(entries[at], Math.min(entries[at + 1], entries[at + 2]));
  }

  private placeOf(node: number): number {
    const { entries } = this;
    let at = 0;
    while (at < entries.length && entries[at] !== node) at += 3;
    return at;
  }
}
