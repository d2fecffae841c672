import { fail } from "../../shared/base/errors.ts";

/** Bytes that can be read in any order, for a format whose table of contents is at its end. */
export interface RandomAccess {
  readonly size: number;
  /** Exactly these bytes. Fails with `bad_input` if they do not all lie within the whole. */
  read(start: number, length: number): Promise<Buffer>;
}

export function checkRange(start: number, length: number, size: number): void {
  if (!(start >= 0 && length >= 0 && start + length <= size)) fail("bad_input", "it is cut short or damaged");
}

export function inMemory(bytes: Buffer): RandomAccess {
  return {
    size: bytes.length,
    async read(start, length) {
      checkRange(start, length, bytes.length);
      return bytes.subarray(start, start + length);
    },
  };
}
