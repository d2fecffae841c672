import { fail } from "../../shared/base/errors.ts";

/** Gives exactly `size` bytes, or fails. */
export type Unpack = (packed: Uint8Array, size: number) => Uint8Array;

/** Input and output share a WebAssembly heap of 2 GiB, and the library does not notice when that is full. */
const MOST_BYTES = 2 ** 30;

export async function loadZstd(): Promise<Unpack> {
  const { default: zstd } = await import("@foxglove/wasm-zstd");
  await zstd.isLoaded;
  return (packed, size) => {
    if (packed.length + size > MOST_BYTES) fail("limit", "one piece of zstd data is limited to 1 GiB");
    const unpacked = zstd.decompress(packed, size);
    return unpacked.length === size ? unpacked : fail("bad_input", "its zstd data is damaged");
  };
}
