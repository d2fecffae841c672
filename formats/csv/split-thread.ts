/** A worker thread of `SplitThreads`. It answers each job in turn. */
import { parentPort } from "node:worker_threads";
import { type PlainDialect, splitPlainRows } from "./plain-rows.ts";

/** Memory smaller than this is copied sooner than it is handed over. */
const MOVED_BYTES = 2 ** 14;

parentPort?.on("message", ({ bytes, dialect }: { bytes: Uint8Array; dialect: PlainDialect }) => {
  const rows = splitPlainRows(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length), dialect);
  const arrays = rows?.columns.flatMap(({ bytes, offsets, numbers }) => [
    bytes,
    offsets,
    numbers?.values,
    numbers?.low,
  ]);
  const buffers = [...new Set(arrays?.map((array) => array?.buffer))].filter((each) => each instanceof ArrayBuffer);
  parentPort?.postMessage(
    rows,
    buffers.filter(({ byteLength }) => byteLength >= MOVED_BYTES),
  );
});
