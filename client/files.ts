import { createReadStream } from "node:fs";
import { pipeline, type Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { fail, messageOf } from "../shared/errors.ts";
import { readArrow } from "../shared/formats/arrow-source.ts";
import { type DelimitedOptions, readDelimited } from "../shared/formats/delimited.ts";
import type { SourceBlock } from "../shared/formats/source.ts";

export const STDIN = "-";

type Reader = (bytes: AsyncIterable<Uint8Array>, options: DelimitedOptions) => AsyncIterable<SourceBlock>;

const unsupported: Reader = (_, { file }) =>
  fail("bad_input", `${file} cannot be loaded: the formats are delimited text (CSV, TSV) and Arrow IPC`);

/** By extension, after any `.gz`. Any other file is delimited text. */
const READERS: readonly (readonly [RegExp, Reader])[] = [
  [/\.(arrows?|feather|ipc)$/i, readArrow],
  [/\.(parquet|fits?|xlsx?|ods|zip|(nd|geo)?json|jsonl|vot|xml)$/i, unsupported],
];

export async function* readFile(path: string, options: DelimitedOptions): AsyncGenerator<SourceBlock> {
  const file = path === STDIN ? "stdin" : path;
  const [, read = readDelimited] = READERS.find(([pattern]) => pattern.test(path.replace(/\.gz$/i, ""))) ?? [];
  for await (const block of read(bytesOf(path, file), { ...options, file })) yield { ...block, file };
}

async function* bytesOf(path: string, file: string): AsyncGenerator<Uint8Array> {
  const stored: Readable = path === STDIN ? process.stdin : createReadStream(path, { highWaterMark: 2 ** 16 });
  try {
    // The pipeline passes a failure on to its last stream, where the loop meets it.
    yield* /\.gz$/i.test(path) ? pipeline(stored, createGunzip({ chunkSize: 2 ** 16 }), () => undefined) : stored;
  } catch (error) {
    fail("bad_input", `cannot read ${file}: ${messageOf(error)}`);
  }
}
