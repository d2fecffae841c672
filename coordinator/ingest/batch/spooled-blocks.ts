import { deserialize, serialize } from "node:v8";
import { must } from "../../../shared/base/errors.ts";
import type { RecordPlace } from "../../../shared/base/files/record-file.ts";
import { type PackedTable, packedTableOf, unpackTable } from "../../../shared/data/columns/encoding.ts";
import type { SourceBlock } from "../../../shared/data/source.ts";
import type { Spool, SpoolFile } from "../../storage/index.ts";

/** The blocks of one batch that do not fit in memory. Their file is made when the first comes. */
export class SpooledBlocks {
  private spooled?: SpoolFile;

  constructor(private readonly spool: Spool) {}

  async add(block: SourceBlock): Promise<RecordPlace> {
    this.spooled ??= await this.spool.open();
    const [place] = await this.spooled.file.append([serialize({ ...block, table: packedTableOf(block.table) })]);
    return place;
  }

  /** A block that stayed in memory is given back as it is. */
  async read(kept: SourceBlock | RecordPlace): Promise<SourceBlock> {
    if ("table" in kept) return kept;
    const bytes = await must(this.spooled, "a spooled block's file").file.read(kept);
    const block: Omit<SourceBlock, "table"> & { table: PackedTable } = deserialize(bytes);
    return { ...block, table: unpackTable(block.table) };
  }

  async remove(): Promise<void> {
    await this.spooled?.remove();
  }
}
