/**
 * Cuts rows into steps that are short in time and small in bytes, so that other work gets its turn.
 *
 * A vector of numbers is one step. But a thousand long texts, or a thousand terms, can take seconds. So the first step
 * has one row, and each later one is sized by how long the last one took.
 */

import { sumOf } from "../../base/collections.ts";
import type { Clock } from "../../base/runtime/clock.ts";
import { TURN_MS } from "../../base/runtime/rota.ts";
import type { Stepwise } from "../../base/runtime/stepwise.ts";
import { asStrings } from "../../data/columns/column.ts";
import { type Frame, VECTOR_ROWS } from "../../data/columns/frame.ts";
import { allRows } from "../../data/columns/rows.ts";
import { countOfTexts } from "../../data/columns/texts.ts";
import { countOfTerms, type Expression, textColumnsIn } from "../expressions/expression.ts";

/** A step is at most this many times as large as the last. */
const MOST_GROWTH = 8;
/** So many terms over numbers are quick for a whole vector. */
const FEW_TERMS = 64;

/** What is computed of some rows: `all` the expressions, of which some `read` the rows themselves. */
export interface Computing {
  readonly all: readonly Expression[];
  readonly read: readonly Expression[];
}

/** Whether any vector of these is surely one short step. */
export function isLight(expressions: readonly Expression[]): boolean {
  return sumOf(expressions, countOfTerms) <= FEW_TERMS && expressions.flatMap(textColumnsIn).length === 0;
}

export class Pace {
  readonly isLight: boolean;
  private readonly textColumns: readonly number[];
  /** The next step's rows, times the bytes that are read of each. */
  private stepBytes?: number;

  /** With no `computing`, the work may be of any weight. */
  constructor(
    computing: Computing | undefined,
    private readonly clock: Clock,
    private readonly mostBytes = Infinity,
  ) {
    const { all = [], read = [] } = computing ?? {};
    this.isLight = computing !== undefined && isLight(all);
    this.textColumns = [...new Set(read.flatMap(textColumnsIn))];
  }

  /** Has `take` work on all of `frame`, and yields between its parts. */
  run(frame: Frame, take: (part: Frame) => void): Stepwise<void> {
    return this.cut(frame, (from, to) =>
      take(to - from === frame.length ? frame : frame.subset(allRows(to - from).map((row) => from + row))),
    );
  }

  *runAll(frames: readonly Frame[], take: (part: Frame) => void): Stepwise<void> {
    for (const frame of frames) {
      yield* this.run(frame, take);
      yield;
    }
  }

  /** As `run`, for a caller that picks the rows itself. */
  *cut(frame: Frame, take: (from: number, to: number) => void): Stepwise<void> {
    if (this.isLight) return frame.length > 0 ? take(0, frame.length) : undefined;
    const rowBytes = this.rowBytesOf(frame);
    for (let from = 0; from < frame.length; ) {
      if (from > 0) yield;
      this.stepBytes ??= rowBytes;
      const length = Math.ceil(
        Math.min(this.stepBytes / rowBytes, this.mostBytes / rowBytes, VECTOR_ROWS, frame.length - from),
      );
      const startMs = this.clock.now();
      take(from, (from += length));
      const fitting = Math.min(MOST_GROWTH, TURN_MS / (this.clock.now() - startMs)) * length * rowBytes;
      // A short rest of a frame says nothing against longer steps.
      this.stepBytes = fitting < length * rowBytes ? fitting : Math.max(this.stepBytes, fitting);
    }
  }

  /** A column's texts are taken to be of their mean size. */
  private rowBytesOf(frame: Frame): number {
    const first = frame.subset(allRows(Math.min(1, frame.length)));
    const all = this.textColumns.map((column) => asStrings(first.column(column, () => undefined)).texts);
    return 8 + sumOf(all, (texts) => texts.bytes.length / Math.max(1, countOfTexts(texts)));
  }
}
