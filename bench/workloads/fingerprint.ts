import { crc32 } from "node:zlib";
import type { JsonValue } from "../../shared/data/values/display.ts";

export type Row = readonly JsonValue[];

/** Stands for a bag of rows in any order, so that what was right at each version takes a few bytes to remember. */
export class Fingerprint {
  private rows = 0;
  private sum = 0;

  static of(rows: readonly Row[]): string {
    const fingerprint = new Fingerprint();
    for (const row of rows) fingerprint.add(row, 1);
    return fingerprint.toString();
  }

  add(row: Row, weight: 1 | -1): void {
    this.rows += weight;
    this.sum += weight * crc32(JSON.stringify(row));
  }

  toString(): string {
    return `${this.rows} rows with the checksum ${this.sum}`;
  }
}
