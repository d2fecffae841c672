import { isNull } from "../../../shared/data/columns/column.ts";
import { decodeTable, encodeTable } from "../../../shared/data/columns/encoding.ts";
import { KeyTable } from "../../../shared/data/columns/key-table.ts";
import { numbersOf, type Table } from "../../../shared/data/columns/table.ts";
import type { Job } from "../../cluster/index.ts";
import { MOST_DEPTH, Partitions } from "./stash.ts";

/** Says whether so many bytes of pairs may stay in memory. If they cannot be spilled, it must fail instead. */
export type Fits = (bytes: number, canSpill: boolean) => boolean;

/**
 * The different pairs of a value and a group's number, for one `COUNT(DISTINCT)`. They can be spilled to the nodes, where
 * equal pairs meet in one partition. With a single group, a pair is just its value.
 */
export class DistinctValues {
  private pairs = new KeyTable();
  private spilled?: Partitions;

  constructor(
    private readonly job: Job,
    private readonly depth = 0,
  ) {}

  get bytes(): number {
    return this.pairs.bytes;
  }

  add(pairs: Table): void {
    this.pairs.intern(pairs);
  }

  async spill(): Promise<void> {
    const { keys, size } = this.pairs;
    this.pairs = new KeyTable();
    this.spilled ??= new Partitions(this.job, this.depth);
    if (size > 0) await this.spilled.add(keys, keys.columns.length, (own) => encodeTable(own));
  }

  /** Calls `count` with the group of each pair whose value is not NULL. */
  async forEach(fits: Fits, count: (group: number) => void): Promise<void> {
    if (!this.spilled) return countPairs(this.pairs, count);
    await this.spill();
    for (const stash of this.spilled.filled) {
      const part = new DistinctValues(this.job, this.depth + 1);
      for await (const bytes of stash.read(true)) {
        part.add(decodeTable(bytes));
        if (!fits(part.bytes, part.depth < MOST_DEPTH)) await part.spill();
      }
      await part.forEach(fits, count);
    }
  }
}

function countPairs({ keys, size }: KeyTable, count: (group: number) => void): void {
  if (size === 0) return;
  const [values, groups] = [keys.columns[0], keys.columns.length > 1 ? numbersOf(keys, 1) : undefined];
  for (let row = 0; row < size; row++) if (!isNull(values, row)) count(groups?.[row] ?? 0);
}
