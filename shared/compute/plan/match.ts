import { entryOf, upTo } from "../../base/collections.ts";
import { lastingly } from "../../base/workspace.ts";
import { valueAt } from "../../data/columns/column.ts";
import { decodeTable, type TableBytes } from "../../data/columns/encoding.ts";
import { type Frame, frameOf, materialize, sideBySide } from "../../data/columns/frame.ts";
import { KeyTable, NOT_FOUND } from "../../data/columns/key-table.ts";
import { countByLabel } from "../../data/columns/rows.ts";
import { firstColumns, type Table } from "../../data/columns/table.ts";
import type { Value } from "../../data/types.ts";
import { project } from "../expressions/evaluate.ts";
import type { Expression } from "../expressions/expression.ts";
import { RIGHT } from "./join-spec.ts";

/**
 * An equi-join with a small table, which travels with the step. Each row goes on once with each probe that it equals,
 * on its right.
 */
export interface Match {
  readonly kind: "match";
  readonly keys: readonly Expression[];
  /** The rows of the small table. Its first columns are the keys, none of which is NULL. */
  readonly probes: TableBytes;
  /** If set, one more probe comes last, which is all NULL. A row that equals no other goes on with that. */
  readonly isOuter?: boolean;
}

/** The probes, hashed by their keys. */
class Probes {
  readonly distinct = new KeyTable();
  /** The most probes that share a key. */
  readonly mostAlike: number;
  /** For each key how many probes have it and the last of them, and for each probe the one before it with that key. */
  private readonly counts: Int32Array;
  private readonly lasts: Int32Array;
  private readonly previous: Int32Array;
  private lists?: Value[][];

  constructor(
    private readonly table: Table,
    keyCount: number,
  ) {
    const numbers = this.distinct.intern(firstColumns(table, keyCount));
    this.counts = countByLabel(numbers, this.distinct.size);
    this.mostAlike = this.counts.reduce((a, b) => Math.max(a, b), 0);
    this.lasts = new Int32Array(this.distinct.size).fill(NOT_FOUND);
    this.previous = new Int32Array(table.length);
    for (let probe = 0; probe < table.length; probe++) {
      this.previous[probe] = this.lasts[numbers[probe]];
      this.lasts[numbers[probe]] = probe;
    }
  }

  /** For each of `keys`, an `IN` condition that lists the probes' values for it. */
  conditionsOn(keys: readonly Expression[]): Expression[] {
    const { columns, length } = this.distinct.keys;
    const lists = (this.lists ??= columns.map((column) => upTo(length).map((row) => valueAt(column, row))));
    return keys.map((key, i) => ({ kind: "in", args: [key], values: lists[i], type: "bool" }));
  }

  join(frame: Frame, { keys, isOuter }: Match): Frame {
    const found = this.distinct.find(materialize(project(keys, frame), keys.length));
    if (isOuter)
      for (let row = 0; row < found.length; row++) if (found[row] === NOT_FOUND) found[row] = this.distinct.size - 1;
    const { counts, lasts, previous } = this;
    let pairs = 0;
    for (let row = 0; row < found.length; row++) if (found[row] !== NOT_FOUND) pairs += counts[found[row]];
    const [rows, probes] = [new Int32Array(pairs), new Int32Array(pairs)];
    for (let row = 0, pair = 0; pair < pairs; row++) {
      if (found[row] === NOT_FOUND) continue;
      for (let probe = lasts[found[row]]; probe !== NOT_FOUND; probe = previous[probe]) {
        rows[pair] = row;
        probes[pair++] = probe;
      }
    }
    const isEachOnce = this.mostAlike === 1 && pairs === frame.length;
    return sideBySide(isEachOnce ? frame : frame.subset(rows), RIGHT, frameOf(this.table, probes));
  }
}

const hashed = new WeakMap<TableBytes, Probes>();

export function probesOf({ keys, probes }: Match): Probes {
  return entryOf(hashed, probes, () => lastingly(() => new Probes(decodeTable(probes), keys.length)));
}
