import { fail } from "../../shared/base/errors.ts";
import { type ReadOptions, sourceOf } from "./format.ts";

/** Gives a function that decodes whole texts, and throws on bytes that are not in the encoding. */
export function wholeTextDecoder(encoding: string): (bytes: Uint8Array) => string {
  const decoder = decoderOf(encoding);
  // Node.js 20 reads windows-1252 as Latin-1 unless it streams. A character is one byte there, so none is held back.
  const options = { stream: decoder.encoding === "windows-1252" };
  return (bytes) => decoder.decode(bytes, options);
}

export async function* decodeText(bytes: AsyncIterable<Uint8Array>, options: ReadOptions): AsyncGenerator<string> {
  const decode = partDecoder(options);
  for await (const part of bytes) yield decode(part);
  yield decode();
}

/** Gives a function that decodes the consecutive parts of a text, and is called with none at its end. */
export function partDecoder(options: ReadOptions): (part?: Uint8Array) => string {
  const { encoding = "utf-8" } = options;
  const decoder = decoderOf(encoding);
  const notText = `${sourceOf(options)} is not ${encoding} text; name its encoding, such as windows-1252 or utf-16le, with --encoding`;
  return (part) => orRefuse(() => decoder.decode(part, { stream: part !== undefined }), notText);
}

export function isInUtf8({ encoding = "utf-8" }: ReadOptions): boolean {
  return decoderOf(encoding).encoding === "utf-8";
}

function decoderOf(encoding: string): InstanceType<typeof TextDecoder> {
  return orRefuse(() => new TextDecoder(encoding, { fatal: true }), `${encoding} is not a known encoding`);
}

function orRefuse<T>(attempt: () => T, message: string): T {
  try {
    return attempt();
  } catch {
    return fail("bad_input", message);
  }
}
