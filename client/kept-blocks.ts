import type { FileHandle } from "node:fs/promises";
import { openNameless } from "../formats/common/input.ts";
import { sumOf } from "../shared/base/collections.ts";
import { fail } from "../shared/base/errors.ts";
import type { SourceBlock } from "../shared/data/source.ts";
import { blockOfBytes, bytesOfBlock } from "./block-bytes.ts";

const BYTES_IN_MEMORY = 64 * 2 ** 20;

/** Where a block is kept: its bytes, or their place in the file. */
export type KeptBlock = Buffer | { readonly start: number; readonly size: number };

/** Holds the blocks that show a new array's types until it is made: the first in memory, and the rest in a file. */
export class KeptBlocks {
  private file?: FileHandle;
  private memoryBytes = 0;
  private fileBytes = 0;
  /** Set once the temporary folder has had no room. The file is then given up, with all that it held. */
  isLost = false;

  /** Takes one block at a time. */
  async keep(block: SourceBlock): Promise<KeptBlock | undefined> {
    if (this.isLost) return undefined;
    const parts = bytesOfBlock(block);
    const size = sumOf(parts, (part) => part.length);
    if (this.memoryBytes + size <= BYTES_IN_MEMORY) {
      this.memoryBytes += size;
      return Buffer.concat(parts);
    }
    const start = this.fileBytes;
    this.fileBytes += size;
    try {
      this.file ??= await openNameless();
      if ((await this.file.writev(parts, start)).bytesWritten === size) return { start, size };
    } catch {
      // The blocks can be read from their files again, so the load goes on.
    }
    this.isLost = true;
    await this.close();
    return undefined;
  }

  async take(kept: KeptBlock): Promise<SourceBlock> {
    if (Buffer.isBuffer(kept)) return blockOfBytes(kept);
    const bytes = Buffer.allocUnsafeSlow(kept.size);
    for (let done = 0; done < kept.size; ) {
      const read = await this.file?.read(bytes, done, Math.min(kept.size - done, 2 ** 30), kept.start + done);
      done += read?.bytesRead || fail("internal", "a temporary file has lost the rows that were kept in it");
    }
    return blockOfBytes(bytes);
  }

  async close(): Promise<void> {
    await this.file?.close();
    this.file = undefined;
  }
}
