/**
 * Parquet packs levels and dictionary keys as runs. A run's header is a count, whose lowest bit tells its kind: one
 * value repeated, or groups of eight values packed from the lowest bit up. At two bits a value:
 *
 *     0a 03       five times 3
 *     03 24 49    one group: 0 1 2 0 1 2 0 1
 */
import { kernels } from "../../shared/base/kernels.ts";
import { blank } from "../../shared/base/workspace.ts";
import { damaged } from "./page-bytes.ts";

/** Writers pad their last run, DuckDB to a multiple of 256 values. */
const MOST_PADDING = 1024;
/** The kernel's answer to a run that is too long. */
const TOO_MANY = 2;

/** The `count` values with which `bytes` begin. One of 32 bits may come out negative. */
export function readRuns(bytes: Uint8Array, bitWidth: number, count: number): Int32Array {
  const values = blank(Int32Array, count);
  const fault =
    bitWidth <= 32 ? kernels.readRuns(bytes, bytes.length, bitWidth, count, MOST_PADDING, values) : TOO_MANY;
  return fault > 0 && count > 0
    ? damaged(`a page has ${fault === TOO_MANY ? "more" : "fewer"} values than it says`)
    : values;
}

/**
 * Fills `values` from `from` up to `to` with fields of `width` bits, at most 32. The first is `skip` bits after the byte
 * `start`, and each lies `stride` bits after the one before. Bytes past the end count as zeros.
 */
export function unpackBits(
  bytes: Uint8Array,
  start: number,
  skip: number,
  stride: number,
  width: number,
  values: Int32Array,
  from: number,
  to: number,
): void {
  const mask = width === 32 ? -1 : (1 << width) - 1;
  let at = start + (skip >> 3);
  let bit = skip & 7;
  for (let i = from; i < to; i++) {
    const word = bytes[at] | (bytes[at + 1] << 8) | (bytes[at + 2] << 16) | (bytes[at + 3] << 24);
    const spill = bit + width > 32 ? bytes[at + 4] << (32 - bit) : 0;
    values[i] = ((word >>> bit) | spill) & mask;
    bit += stride;
    at += bit >> 3;
    bit &= 7;
  }
}

/** Values of at most 24 bits, as one run. */
export function writeRun(values: Int32Array, bitWidth: number): Buffer {
  const groups = Math.ceil(values.length / 8);
  const bytes = Buffer.alloc(5 + groups * bitWidth);
  const start = writeVarint(bytes, 2 * groups + 1);
  kernels.packBits(values, values.length, bitWidth, bytes.subarray(start));
  return bytes.subarray(0, start + groups * bitWidth);
}

/** A run of `count` times one value of at most 8 bits. */
export function writeRepeats(value: number, count: number): Buffer {
  const bytes = Buffer.alloc(6);
  const end = writeVarint(bytes, 2 * count);
  bytes[end] = value;
  return bytes.subarray(0, end + 1);
}

function writeVarint(bytes: Buffer, value: number): number {
  let [at, rest] = [0, value];
  for (; rest >= 128; rest >>>= 7) bytes[at++] = rest | 128;
  bytes[at] = rest;
  return at + 1;
}
