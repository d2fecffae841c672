import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { DuckDBInstance } from "@duckdb/node-api";
import zstd from "@foxglove/wasm-zstd";
import * as arrow from "apache-arrow";
import { onTestFinished } from "vitest";
import { readFile } from "../../client/files.ts";
import { readPackedBlocks, writePackedBlock } from "../../formats/packed/blocks.ts";
import { valueAt } from "../../shared/data/columns/column.ts";
import { fieldsOf } from "../../shared/data/schema.ts";
import { TestCluster } from "./cluster.ts";
import { scratch } from "./processes.ts";

/** The path of a new file, which goes when the test ends. */
export function fileOf(name, content = "") {
  const path = join(scratch(onTestFinished), name);
  writeFileSync(path, content);
  return path;
}

/** All that a file gives: its columns by name, without those that readers add, and their types in its first block. */
export async function contentsOf(path, options = {}) {
  const contents = { length: 0, blocks: 0, columns: {}, types: {}, unreadable: [] };
  for await (const { fields, table, unreadable = [] } of readFile(path, { expected: [], ...options })) {
    for (const [i, { name, type }] of fields.entries()) {
      if (name.startsWith("arrayview:")) continue;
      contents.types[name] ??= type;
      const values = (contents.columns[name] ??= new Array(contents.length).fill(null));
      for (let row = 0; row < table.length; row++) values.push(valueAt(table.columns[i], row));
    }
    contents.length += table.length;
    contents.blocks++;
    contents.unreadable = unreadable.map(({ name }) => name);
  }
  return contents;
}

/** Loads a file into a new array `A`, packed as the client does. */
export async function loaded(schema, path, options = {}) {
  const cluster = await TestCluster.start({ nodes: 1 });
  await cluster.sql(`CREATE ARRAY A ${schema}`);
  const expected = fieldsOf(cluster.coordinator.catalog.writable("A").schema).map(({ name }) => name);
  async function* blocks() {
    for await (const block of readFile(path, { expected, ...options }))
      for await (const sent of asSent(block)) yield { ...sent, unreadable: block.unreadable };
  }
  const result = await cluster.coordinator.batch("A", blocks(), options);
  return { result, rows: await cluster.rows("SELECT * FROM A ORDER BY 1") };
}

export function asSent(block) {
  return readPackedBlocks(only(Buffer.concat([...writePackedBlock(block)])));
}

export async function* only(bytes) {
  yield bytes;
}

let connection;

export async function duckdb(sql) {
  connection ??= await (await DuckDBInstance.create(":memory:", { threads: "1" })).connect();
  return connection.runAndReadAll(sql);
}

/** A Parquet file as DuckDB writes it. */
export async function parquetOf(select, options = "") {
  const path = fileOf("data.parquet");
  await duckdb(`COPY (${select}) TO '${path}' (FORMAT parquet${options && `, ${options}`})`);
  return path;
}

/** A frame of linked blocks, whose matches reach back into earlier ones. Slow and simple. */
export function packLz4(input, blockBytes = 4096) {
  const bytes = Buffer.from(input.buffer, input.byteOffset, input.byteLength);
  const extra = (length) =>
    length < 15 ? [] : [...Array(Math.floor((length - 15) / 255)).fill(255), (length - 15) % 255];
  const parts = [Buffer.of(0x04, 0x22, 0x4d, 0x18, 0x40, 0x40, 0xc0)];
  const seen = new Map();
  for (let start = 0; start < bytes.length; start += blockBytes) {
    const end = Math.min(bytes.length, start + blockBytes);
    const block = [];
    let literal = start;
    const emit = (at, match) =>
      block.push(
        (Math.min(at - literal, 15) << 4) | Math.min(match, 15),
        ...extra(at - literal),
        ...bytes.subarray(literal, at),
      );
    for (let at = start; at < end - 12; at++) {
      const from = seen.get(bytes.readUInt32LE(at)) ?? -Infinity;
      seen.set(bytes.readUInt32LE(at), at);
      if (at - from > 65_535) continue;
      let length = 4;
      while (at + length < end - 5 && bytes[from + length] === bytes[at + length]) length++;
      emit(at, length - 4);
      block.push((at - from) & 255, (at - from) >> 8, ...extra(length - 4));
      literal = at + length;
      at = literal - 1;
    }
    emit(end, 0);
    const isStored = block.length >= end - start;
    const header = Uint32Array.of(isStored ? 2 ** 31 + end - start : block.length);
    parts.push(Buffer.from(header.buffer), isStored ? bytes.subarray(start, end) : Buffer.from(block));
  }
  return Buffer.concat([...parts, Buffer.alloc(4)]);
}

await zstd.isLoaded;
arrow.compressionRegistry.set(arrow.CompressionType.LZ4_FRAME, { encode: (bytes) => packLz4(bytes) });
arrow.compressionRegistry.set(arrow.CompressionType.ZSTD, { encode: (bytes) => zstd.compress(bytes) });

/** `codec` is LZ4_FRAME or ZSTD, and `form` is stream or file. */
export function compressedArrow(table, codec, form) {
  const Writer = form === "file" ? arrow.RecordBatchFileWriter : arrow.RecordBatchStreamWriter;
  /** Arrow's writer puts each buffer's compressed size where the format has the original one. */
  class Corrected extends Writer {
    _compressBodyBuffers(buffers) {
      const body = super._compressBodyBuffers(buffers);
      for (const [i, { byteLength }] of buffers.entries()) {
        const size = new BigInt64Array(body.buffers[2 * i].buffer);
        if (size[0] > 0) size[0] = BigInt(byteLength);
      }
      return body;
    }
  }
  return Buffer.from(
    new Corrected({ compressionType: arrow.CompressionType[codec] }).writeAll(table).toUint8Array(true),
  );
}
