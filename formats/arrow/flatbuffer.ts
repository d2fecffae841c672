import { fail } from "../../shared/base/errors.ts";

/** Writers may point at one string from many places, so a walk may meet more bytes than there are. */
const MOST_SHARING = 16;

/** Walks a FlatBuffer that nobody has checked. Whatever its offsets say, the work is proportional to its size. */
export class FlatBuffer {
  private budget: number;

  constructor(readonly bytes: Buffer) {
    this.budget = MOST_SHARING * bytes.length;
  }

  get root(): number {
    return this.follow(0);
  }

  byte(table: number, slot: number): number {
    const at = this.field(table, slot);
    return at === undefined ? 0 : this.bytes.readUInt8(at);
  }

  /** Overwrites a byte that `byte` has read as other than 0. */
  setByte(table: number, slot: number, value: number): void {
    const at = this.field(table, slot);
    if (at !== undefined) this.bytes.writeUInt8(value, at);
  }

  table(table: number, slot: number): number | undefined {
    const at = this.field(table, slot);
    return at === undefined ? undefined : this.follow(at);
  }

  /** A vector, or with `itemBytes` of 1 a string. */
  vector(table: number, slot: number, itemBytes: number): { start: number; length: number } {
    const at = this.table(table, slot);
    if (at === undefined) return { start: 0, length: 0 };
    const length = this.bytes.readUInt32LE(at);
    this.budget -= length * itemBytes;
    if (at + 4 + length * itemBytes > this.bytes.length || this.budget < 0)
      fail("bad_input", "its metadata lists more than it holds");
    return { start: at + 4, length };
  }

  tables(table: number, slot: number): number[] {
    const { start, length } = this.vector(table, slot, 4);
    return Array.from({ length }, (_, i) => this.follow(start + 4 * i));
  }

  private field(table: number, slot: number): number | undefined {
    const slots = table - this.bytes.readInt32LE(table);
    const offset = 4 + 2 * slot < this.bytes.readInt16LE(slots) ? this.bytes.readInt16LE(slots + 4 + 2 * slot) : 0;
    return offset === 0 ? undefined : table + offset;
  }

  private follow(at: number): number {
    return at + this.bytes.readInt32LE(at);
  }
}
