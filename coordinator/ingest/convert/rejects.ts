import { fail } from "../../../shared/base/errors.ts";
import type { Reject } from "../../../shared/wire/protocol/api.ts";
import type { Origin } from "./slice.ts";

const REJECTS_KEPT = 1000;

/**
 * What is wrong with a row. `reason` reads on from the value or, if no column is at fault, from the `subject`: "the
 * row".
 */
export interface Fault {
  readonly code?: "conflict";
  readonly column?: string;
  readonly value?: string;
  readonly subject?: string;
  readonly reason: string;
}

/** Notes what is wrong with one of some rows, by its number among them. */
export type Blame = (row: number, fault: Fault) => void;

/** The bad rows of a batch. The first ends it, unless they are to be skipped. */
export class Rejects {
  count = 0;
  private readonly kept: Reject[] = [];

  constructor(readonly skipping: boolean) {}

  add({ file, unit, number }: Origin, { code, column, value, subject = "the row", reason }: Fault): void {
    const sentence = `${value ?? subject} ${reason}`;
    if (!this.skipping) {
      const place = [file, `${unit} ${number}`, column && `column ${column}`].filter(Boolean).join(", ");
      fail(code ?? "bad_input", `${place}: ${sentence}`);
    }
    this.count++;
    if (this.kept.length < REJECTS_KEPT)
      this.kept.push({ line: number, column: column ?? null, value: value ?? null, reason: sentence, file });
  }

  /** In the order of their lines. */
  get first(): Reject[] {
    const files = [...new Set(this.kept.map((reject) => reject.file))];
    return this.kept.toSorted((a, b) => files.indexOf(a.file) - files.indexOf(b.file) || a.line - b.line);
  }
}
