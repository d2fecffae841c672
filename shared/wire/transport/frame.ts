/** A message on the wire: u32 protocol version, u32 CRC-32 of the rest, and a value in V8's serialization. */
import { DefaultSerializer, deserialize } from "node:v8";
import { crc32 } from "@node-rs/crc32";
import { fail, messageOf } from "../../base/errors.ts";

/** Raised whenever a message changes, since the processes of one cluster must agree on them. */
const PROTOCOL_VERSION = 18;
const HEADER = new Uint8Array(8);

export function encodeFrame(value: unknown): Uint8Array {
  const serializer = new DefaultSerializer();
  serializer.writeRawBytes(HEADER);
  serializer.writeHeader();
  serializer.writeValue(value);
  const frame = serializer.releaseBuffer();
  frame.writeUInt32LE(PROTOCOL_VERSION, 0);
  frame.writeUInt32LE(crc32(frame.subarray(HEADER.length)), 4);
  return frame;
}

export function decodeFrame<T>(frame: Uint8Array): T {
  if (frame.length <= HEADER.length) fail("corrupt", "a message is cut short");
  const header = new DataView(frame.buffer, frame.byteOffset, HEADER.length);
  const version = header.getUint32(0, true);
  if (version !== PROTOCOL_VERSION) fail("unavailable", `a peer speaks protocol ${version}, not ${PROTOCOL_VERSION}`);
  const body = frame.subarray(HEADER.length);
  if (crc32(body) !== header.getUint32(4, true)) fail("corrupt", "a message fails its checksum");
  try {
    return deserialize(body);
  } catch (error) {
    return fail("corrupt", `a message cannot be decoded: ${messageOf(error)}`);
  }
}
