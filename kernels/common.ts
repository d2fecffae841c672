/**
 * The kernels are the tightest loops, written in AssemblyScript and compiled to WebAssembly. V8 checks an array's type
 * and length at every step of a JavaScript loop, and has no SIMD there, so these run two to five times as fast.
 *
 * Each exported function of the other files is a kernel, which `shared/base/kernels.ts` calls with typed arrays. No
 * index is checked. A kernel may read or write up to 32 bytes past the end of an array.
 *
 * Many servers are set up so that no load passes a store whose address is not yet known. A loop such as
 * `kept[count] = i; count += test(i)` then runs its tests one after another, four times as slowly. So a costly test
 * writes its outcomes in order, and a second loop picks from those. The same holds in JavaScript.
 */

export type Bytes = StaticArray<u8>;
export type Ints = StaticArray<i32>;
export type Longs = StaticArray<i64>;
export type Doubles = StaticArray<f64>;

/** An array that the kernel fills. What it leaves out is undefined. */
export type Out<T> = T;
/** An array that the kernel changes. */
export type InOut<T> = T;
/** Room of undefined content, for which the caller gives a number of bytes. */
export type Scratch<T> = T;

/** Adding it rounds to a whole number, and leaves that in the double's lowest bits: the fastest way to an integer. */
export const TWO_TO_52 = 4503599627370496.0;

export function addressOf<T>(array: StaticArray<T>, index: i32): usize {
  return changetype<usize>(array) + usize(index) * sizeof<T>();
}

/** The sixteen bytes from an item on. */
export function vectorAt<T>(array: StaticArray<T>, index: i32): v128 {
  return v128.load(addressOf(array, index));
}

export function setVector<T>(array: StaticArray<T>, index: i32, vector: v128): void {
  v128.store(addressOf(array, index), vector);
}

/** It may copy up to 16 bytes too many. */
export function copyShort(from: usize, to: usize, size: i32): void {
  v128.store(to, v128.load(from));
  for (let at = 16; at < size; at += 16) v128.store(to + at, v128.load(from + at));
}

/** Exactly what rounding took from the `product` of a and b, by Dekker's splitting of each into halves. */
export function productError(a: f64, b: f64, product: f64): f64 {
  const aHigh = a * 134_217_729 - (a * 134_217_729 - a);
  const bHigh = b * 134_217_729 - (b * 134_217_729 - b);
  return aHigh * bHigh - product + aHigh * (b - bHigh) + (a - aHigh) * bHigh + (a - aHigh) * (b - bHigh);
}

/** For each four bits: the places of those that are set, a byte each from the lowest up. */
const PLACES: Ints = [
  0, 0, 1, 0x100, 2, 0x200, 0x201, 0x20100, 3, 0x300, 0x301, 0x30100, 0x302, 0x30200, 0x30201, 0x3020100,
];

/** Lists from `at` on those of the four rows from `first` whose bit is set, and returns their number. */
export function listRows(bits: i32, first: i32, rows: Ints, at: i32): i32 {
  const places = i32x4.extend_low_i16x8_u(v128.load8x8_u(addressOf(PLACES, bits)));
  setVector(rows, at, i32x4.add(places, i32x4.splat(first)));
  return popcnt(bits);
}
