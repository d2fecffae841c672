/**
 * Reads Parquet. A file is row groups, each of which stores every column as a sequence of pages, and then a footer that
 * says where they are. `plan.ts` decides from the footer which columns are read, and `pages.ts` decodes their pages.
 *
 * Pages and blocks end at different rows. For a block of 65,536 rows from pages of 50,000, a column's `PageCursor`
 * gives all of its first page and 15,536 rows of its second, and keeps the rest for the next block.
 */
import { isDeepStrictEqual } from "node:util";
import { type FileMetaData, parquetMetadata, parquetSchema, type RowGroup, type SchemaTree } from "hyparquet";
import { sumOf } from "../../shared/base/collections.ts";
import { ArrayViewError, fail, messageOf, must } from "../../shared/base/errors.ts";
import { type Column, concatColumns, sliceColumn } from "../../shared/data/columns/column.ts";
import type { SourceBlock } from "../../shared/data/source.ts";
import { blockOfColumns } from "../common/blocks.ts";
import type { ReadOptions } from "../common/format.ts";
import type { RandomAccess } from "../common/random-access.ts";
import { withWriterMetadata } from "../common/writer-metadata.ts";
import { unpackerOf } from "./codecs.ts";
import type { Leaf } from "./column-plan.ts";
import { noValues } from "./encodings.ts";
import { pagesOf } from "./pages.ts";
import { type Plan, planOf } from "./plan.ts";

const BLOCK_ROWS = 2 ** 16;
const BLOCK_VALUES = 2 ** 20;

/** Holds one row group as it is stored, and of each column one page of values. Gives at least one block. */
export async function* readParquet(file: RandomAccess, options: ReadOptions): AsyncGenerator<SourceBlock> {
  const metadata = await readFooter(file);
  const root = parquetSchema(metadata);
  const entries = new Map(metadata.key_value_metadata?.map(({ key, value = "" }) => [key, value]));
  const blocks = blocksOf(file, metadata, root, planOf(entries, root, options));
  yield* withWriterMetadata(blocks, entries, Number(metadata.num_rows));
}

async function* blocksOf(
  file: RandomAccess,
  metadata: FileMetaData,
  root: SchemaTree,
  plan: Plan,
): AsyncGenerator<SourceBlock> {
  const leaves = plan.columns.flatMap((column) => column.leaves);
  const places = new Map(root.children.flatMap(storedColumns).map((node, place) => [node, place]));
  const blockRows = Math.min(BLOCK_ROWS, Math.ceil(BLOCK_VALUES / leaves.length));
  const groups = metadata.row_groups.filter((group) => group.num_rows > 0);
  if (groups.length === 0)
    yield blockOf(plan, 0, (leaf) => leaf.convert(noValues(leaf.path[leaf.path.length - 1].element)));
  if (leaves.length === 0 && groups.length > 0) {
    const columns = plan.unreadable.slice(0, 20).map(({ name, type }) => `${name} (${type})`);
    fail("bad_input", `none of its columns can be stored: ${columns.join(", ")}`);
  }

  for (const [index, group] of groups.entries()) {
    const cursors = new Map<Leaf, PageCursor>();
    for (const leaf of leaves) {
      const node = leaf.path[leaf.path.length - 1];
      const place = `row group ${index + 1}, column ${node.path.join(".")}`;
      const pages = await openChunk(file, group, places.get(node) ?? -1, leaf).catch((error) => blame(place, error));
      cursors.set(leaf, new PageCursor(pages, place));
    }
    for (let left = Number(group.num_rows); left > 0; left -= blockRows) {
      const rows = Math.min(left, blockRows);
      yield blockOf(plan, rows, (leaf) => must(cursors.get(leaf), "a column's cursor").take(rows));
    }
  }
}

async function readFooter(file: RandomAccess): Promise<FileMetaData> {
  const tail = await file.read(Math.max(0, file.size - 8), Math.min(8, file.size));
  const magic = tail.toString("latin1", 4);
  if (magic === "PARE") fail("bad_input", "it is encrypted, which cannot be read");
  if (magic !== "PAR1") fail("bad_input", "it does not end as Parquet does, so it is cut short or is something else");
  const length = tail.readUInt32LE() + 8;
  const metadata = parquetMetadata(await file.read(file.size - length, length), { geoparquet: false });
  const counts = metadata.row_groups.map((group) => Number(group.num_rows));
  if (counts.some((count) => count < 0) || sumOf(counts, (count) => count) !== Number(metadata.num_rows))
    fail("bad_input", `it is damaged: its row groups do not add up to its ${metadata.num_rows} rows`);
  return metadata;
}

function storedColumns(node: SchemaTree): SchemaTree[] {
  return node.children.length === 0 && node.element.type ? [node] : node.children.flatMap(storedColumns);
}

async function openChunk(file: RandomAccess, group: RowGroup, place: number, leaf: Leaf): Promise<Iterator<Column[]>> {
  const { element, path } = leaf.path[leaf.path.length - 1];
  const { meta_data: chunk, file_path, crypto_metadata } = group.columns[place] ?? {};
  if (crypto_metadata) fail("bad_input", "it is encrypted");
  if (file_path) fail("bad_input", `it is stored in another file, ${file_path}; load that`);
  const isSound = chunk && chunk.type === element.type && chunk.num_values === group.num_rows;
  if (!isSound || !isDeepStrictEqual(chunk.path_in_schema, path)) fail("bad_input", "it does not match the schema");
  // Some writers give 0 for a page that is not there.
  const start = Math.min(...[chunk.dictionary_page_offset, chunk.data_page_offset].filter(Boolean).map(Number));
  const bytes = await file.read(start, Number(chunk.total_compressed_size));
  return pagesOf(bytes, Number(group.num_rows), leaf, await unpackerOf(chunk.codec));
}

function blockOf({ columns, unreadable }: Plan, length: number, read: (leaf: Leaf) => Column[]): SourceBlock {
  const named = columns.flatMap(({ leaves, finish }) => finish(leaves.flatMap(read)));
  return { ...blockOfColumns(named, length), unreadable };
}

/**
 * Takes any number of rows from one column's pages. Each column's pages end at different rows, and a block needs the
 * same rows of all.
 */
class PageCursor {
  private page: Column[] = [];
  private at = 0;

  constructor(
    private readonly pages: Iterator<Column[]>,
    private readonly place: string,
  ) {}

  take(rows: number): Column[] {
    const parts: Column[][] = [];
    for (let left = rows; left > 0; ) {
      if (this.at === (this.page[0]?.length ?? 0)) [this.page, this.at] = [this.nextPage(), 0];
      const count = Math.min(left, this.page[0].length - this.at);
      parts.push(this.page.map((column) => sliceColumn(column, this.at, this.at + count)));
      this.at += count;
      left -= count;
    }
    return this.page.map((_, i) => concatColumns(parts.map((part) => part[i])));
  }

  private nextPage(): Column[] {
    try {
      return this.pages.next().value;
    } catch (error) {
      return blame(this.place, error);
    }
  }
}

function blame(place: string, error: unknown): never {
  if (error instanceof ArrayViewError) fail(error.code, `${place} cannot be read: ${error.message}`);
  return fail("bad_input", `${place} is damaged, or is in a form that cannot be read: ${messageOf(error)}`);
}
