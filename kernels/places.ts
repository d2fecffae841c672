/** The hashes and the bits of `shared/data/runs/place-filter.ts`. */
import { Doubles, InOut, Ints, Out, setVector, vectorAt } from "./common";

/** Equal places hash alike, with 0 equal to −0. */
export function hashPlaces(ys: Doubles, xs: Doubles, count: i32, hashes: Out<Ints>): void {
  for (let at = 0; at < count; at += 4) {
    const hash = inline.always(mixedWith(inline.always(mixedWith(i32x4.splat(0), ys, at)), xs, at));
    setVector(hashes, at, inline.always(mixed(hash, 0xc2b2ae35)));
  }
}

/** Mixes four doubles into four hashes, their high halves first. */
function mixedWith(hashes: v128, values: Doubles, at: i32): v128 {
  const first = f64x2.add(vectorAt(values, at), f64x2.splat(0));
  const second = f64x2.add(vectorAt(values, at + 2), f64x2.splat(0));
  const high = inline.always(mixed(v128.xor(hashes, i32x4.shuffle(first, second, 1, 3, 5, 7)), 0x2c1b3c6d));
  return inline.always(mixed(v128.xor(high, i32x4.shuffle(first, second, 0, 2, 4, 6)), 0x297a2d39));
}

function mixed(words: v128, factor: i32): v128 {
  const product = i32x4.mul(v128.xor(words, i32x4.shr_u(words, 16)), i32x4.splat(factor));
  return v128.xor(product, i32x4.shr_u(product, 15));
}

/** Sets three bits for each hash, in the one of `mask` + 1 cells that its low bits pick. */
export function setFilterBits(hashes: Ints, count: i32, mask: i32, cells: InOut<Ints>): void {
  for (let i = 0, next = hashes[0]; i < count; i++) {
    const hash = next;
    next = hashes[i + 1];
    cells[hash & mask] |= (1 << (hash >>> 27)) | (1 << (hash >>> 22)) | (1 << (hash >>> 17));
  }
}
