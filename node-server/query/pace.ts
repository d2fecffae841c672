/**
 * Cuts a scan's rows into steps that are short in time and small in bytes, so that other work gets its turn.
 *
 * A vector of numbers is one step. But a thousand long texts, or a thousand terms, can take seconds. So the first step
 * is sized by the terms and the texts that they read, and each later one by how long the last one took.
 */

import { sumOf } from "../../shared/base/collections.ts";
import type { Clock } from "../../shared/base/runtime/clock.ts";
import { countOfTerms, type Expression, textColumnsIn } from "../../shared/compute/expressions/expression.ts";
import { asStrings } from "../../shared/data/columns/column.ts";
import { type Frame, VECTOR_ROWS } from "../../shared/data/columns/frame.ts";
import { allRows } from "../../shared/data/columns/rows.ts";
import { countOfTexts } from "../../shared/data/columns/texts.ts";

const STEP_MS = 20;
/** The first step's rows, times the terms, times the bytes that a term may read of a row. */
const FIRST_STEP_WORK = 2 ** 23;

export class Pace {
  private readonly terms: number;
  private readonly textColumns: readonly number[];
  private rows?: number;

  /** Of `all` the scan's expressions, some are `read` from the source. */
  constructor(
    all: readonly Expression[],
    read: readonly Expression[],
    private readonly mostBytes: number,
    private readonly clock: Clock,
  ) {
    this.terms = sumOf(all, countOfTerms);
    this.textColumns = [...new Set(read.flatMap(textColumnsIn))];
  }

  /** Whether any vector is surely one short step. */
  get isLight(): boolean {
    return this.textColumns.length === 0 && 8 * this.terms * VECTOR_ROWS <= FIRST_STEP_WORK;
  }

  /** Has `take` work on all of `frame`, and yields after each step. */
  *run(frame: Frame, take: (part: Frame) => void): Generator<void> {
    const rowBytes = this.rowBytesOf(frame);
    for (let from = 0; from < frame.length; yield) {
      this.rows ??= FIRST_STEP_WORK / (rowBytes * this.terms);
      const length = Math.ceil(Math.min(this.rows, this.mostBytes / rowBytes, frame.length - from));
      const startMs = this.clock.now();
      take(length === frame.length ? frame : frame.subset(allRows(length).map((row) => from + row)));
      from += length;
      const ms = this.clock.now() - startMs;
      this.rows = ms > STEP_MS ? (length * STEP_MS) / ms : Math.max(this.rows, Math.min(4, STEP_MS / ms) * length);
    }
  }

  /** A column's texts are taken to be of their mean size. */
  private rowBytesOf(frame: Frame): number {
    const first = frame.subset(allRows(Math.min(1, frame.length)));
    const all = this.textColumns.map((column) => asStrings(first.column(column)).texts);
    return 8 + sumOf(all, (texts) => texts.bytes.length / Math.max(1, countOfTexts(texts)));
  }
}
