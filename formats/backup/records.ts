/**
 * A backup as bytes, which are the same on the wire and on disk.
 *
 *     header   "arrayview backup", u32 format version
 *     record   u32 length, u32 type, u32 CRC-32 of all payloads so far, u32 CRC-32 of those twelve bytes, the payload
 *
 * Numbers are little-endian. Each checksum covers the payloads before it too, so no record can be lost or moved.
 */
import { crc32 } from "@node-rs/crc32";
import { z } from "zod";
import { ArrayViewError, type ErrorCode, fail, STATUS_BY_CODE } from "../../shared/base/errors.ts";
import { ByteReader } from "../common/byte-reader.ts";
import { ENTRY, type Entry } from "./entries.ts";

export const BACKUP_TYPE = "application/vnd.arrayview.backup";

const FORMAT_VERSION = 2;
const MAGIC = Buffer.from("arrayview backup");
const HEAD_BYTES = 16;
const MOST_PAYLOAD_BYTES = 2 ** 30;

/** A failure ends a response whose status has gone out already, to say why. No stored backup holds one. */
const Type = { JSON: 1, ROWS: 2, FAILURE: 3 } as const;

const FAILURE = z.object({
  code: z.custom<ErrorCode>((code) => typeof code === "string" && Object.hasOwn(STATUS_BY_CODE, code)),
  message: z.string(),
});

export class BackupWriter {
  private checksum = 0;

  header(): Buffer {
    const header = Buffer.concat([MAGIC], MAGIC.length + 4);
    header.writeUInt32LE(FORMAT_VERSION, MAGIC.length);
    return header;
  }

  /** Any entry but rows. Its JSON must fit `ENTRY`. */
  entry(entry: { readonly kind: Exclude<Entry["kind"], "start" | "rows">; readonly [field: string]: unknown }): Buffer {
    return this.record(Type.JSON, Buffer.from(JSON.stringify(entry)));
  }

  rows(arrow: Uint8Array): Buffer {
    return this.record(Type.ROWS, arrow);
  }

  failure({ code, message }: ArrayViewError): Buffer {
    return this.record(Type.FAILURE, Buffer.from(JSON.stringify({ code, message })));
  }

  private record(type: number, payload: Uint8Array): Buffer {
    this.checksum = crc32(payload, this.checksum);
    const head = Buffer.alloc(HEAD_BYTES);
    head.writeUInt32LE(payload.length, 0);
    head.writeUInt32LE(type, 4);
    head.writeUInt32LE(this.checksum, 8);
    head.writeUInt32LE(crc32(head.subarray(0, 12)), 12);
    return Buffer.concat([head, payload]);
  }
}

/**
 * The entries of a backup. The first is `start`. The last is `end`, and it comes only once all the bytes have proved
 * sound. If they are not, the error has this `code`, and calls them `name`.
 */
export async function* readBackup(
  bytes: AsyncIterable<Uint8Array>,
  name: string,
  code: ErrorCode,
): AsyncGenerator<Entry> {
  const refuse = (why: string): never => fail(code, `${name} ${why}`);
  const reader = new ByteReader(bytes);
  const take = async (length: number): Promise<Buffer> =>
    (await reader.take(length)) ?? refuse(`is cut off, after ${reader.offset} bytes`);
  try {
    yield { kind: "start", format: formatIn(await take(MAGIC.length + 4), refuse) };
    for (let checksum = 0; ; ) {
      const { offset } = reader;
      const damaged = (how: string): never => refuse(`is damaged: the record at byte ${offset} ${how}`);
      const head = await take(HEAD_BYTES);
      if (head.readUInt32LE(12) !== crc32(head.subarray(0, 12))) damaged("fails its checksum");
      if (head.readUInt32LE(0) > MOST_PAYLOAD_BYTES) damaged("is longer than 1 GiB");
      const payload = await take(head.readUInt32LE(0));
      checksum = crc32(payload, checksum);
      if (head.readUInt32LE(8) !== checksum) damaged("fails its checksum");
      const entry = entryOf(head.readUInt32LE(4), payload, damaged);
      if (entry.kind === "end" && (await reader.take(1))) damaged("is the last, but more bytes follow");
      yield entry;
      if (entry.kind === "end") return;
    }
  } finally {
    await reader.close();
  }
}

function formatIn(header: Buffer, refuse: (why: string) => never): number {
  if (!header.subarray(0, MAGIC.length).equals(MAGIC)) refuse("is not an arrayview backup");
  const format = header.readUInt32LE(MAGIC.length);
  if (format >= 1 && format <= FORMAT_VERSION) return format;
  return refuse(
    `has format ${format}, and this release reads formats 1 to ${FORMAT_VERSION}; a later release may read it`,
  );
}

function entryOf(type: number, payload: Buffer, damaged: (how: string) => never): Entry {
  if (type === Type.ROWS) return { kind: "rows", arrow: payload };
  if (type === Type.JSON) return parsed(ENTRY, payload, damaged);
  if (type !== Type.FAILURE) return damaged(`has the unknown type ${type}`);
  const { code, message } = parsed(FAILURE, payload, damaged);
  throw new ArrayViewError(code, `the backup failed: ${message}`);
}

function parsed<T>(schema: z.ZodType<T>, payload: Buffer, damaged: (how: string) => never): T {
  let json: unknown;
  try {
    json = JSON.parse(payload.toString());
  } catch {
    damaged("is not JSON");
  }
  const { data, error } = schema.safeParse(json);
  return error ? damaged(`is not valid: ${[...error.issues[0].path, error.issues[0].message].join(", ")}`) : data;
}
