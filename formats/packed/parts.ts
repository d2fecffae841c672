/** A stream of parts, each of which follows its size, a u32. */
import type { ByteReader } from "../common/byte-reader.ts";

export function sized(part: Uint8Array): Uint8Array[] {
  return [new Uint8Array(Uint32Array.of(part.length).buffer), part];
}

/** Undefined at the end of the stream. `cutShort` is called if that comes within a part. */
export async function nextPart(
  reader: ByteReader,
  checkSize: (size: number) => void,
  cutShort: () => never,
): Promise<Buffer | undefined> {
  const head = await reader.takeUpTo(4);
  if (head.length === 0) return undefined;
  const size = head.length === 4 ? head.readUInt32LE() : cutShort();
  checkSize(size);
  return (await reader.take(size)) ?? cutShort();
}
