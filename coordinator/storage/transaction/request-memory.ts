/**
 * The half of the coordinator's memory that requests share. Before a request keeps much in memory, it takes a *share*.
 * If there is no room, it spills or fails, and the others go on. The other half is for batches on their way, for the
 * many small things that nobody counts, and for garbage.
 */

import { sumOf } from "../../../shared/base/collections.ts";
import { fail } from "../../../shared/base/errors.ts";
import { inMegabytes, RAISE_MEMORY } from "../../../shared/wire/protocol/memory.ts";
import type { Catalog } from "../../catalog/index.ts";

/** Every connection may hold this much uncounted, so that large requests cannot shut small ones out. */
const SMALL_BYTES = 2 ** 18;
/** What a catalog takes beyond this, it takes from the requests. */
const USUAL_CATALOG_BYTES = 64 * 2 ** 20;
/** However large the catalog is, the requests keep this fraction of their half. */
const LEAST_FRACTION = 1 / 4;

/** A job, or anything else that ends. */
interface Owner {
  readonly isAlive: boolean;
}

/** What one step of a request holds. It goes back when its owner ends, if not before. */
export interface MemoryShare {
  /** Makes the share this large. Returns false, and leaves it as it was, if there is no room. */
  take(bytes: number): boolean;
  /** As `take`, for what could do with less. It leaves half of the memory to others. */
  takeSpare(bytes: number): boolean;
  /** As `take`, but it fails for want of room, unless the share is small. `what` is for the message. */
  require(bytes: number, what: string, advice?: string): void;
  release(): void;
}

export class RequestMemory {
  private readonly shares = new Map<MemoryShare, { readonly owner: Owner; readonly bytes: number }>();

  constructor(
    readonly processBytes: number,
    private readonly catalog: Catalog,
  ) {}

  get mostBytes(): number {
    const half = this.processBytes / 2;
    return Math.max(LEAST_FRACTION * half, half - Math.max(0, this.catalog.bytes - USUAL_CATALOG_BYTES));
  }

  shareFor(owner: Owner): MemoryShare {
    const { shares } = this;
    const take = (bytes: number, mostBytes: number): boolean => {
      for (const [other, its] of shares) if (!its.owner.isAlive) shares.delete(other);
      const fits = bytes + sumOf(shares, ([other, its]) => (other === share ? 0 : its.bytes)) <= mostBytes;
      if (fits) shares.set(share, { owner, bytes });
      return fits;
    };
    const share: MemoryShare = {
      take: (bytes) => take(bytes, this.mostBytes),
      takeSpare: (bytes) => take(bytes, this.mostBytes / 2),
      require: (bytes, what, advice) => {
        if (bytes <= SMALL_BYTES) share.release();
        else if (!share.take(bytes)) this.refuse(what, advice);
      },
      release: () => void shares.delete(share),
    };
    return share;
  }

  private refuse(what: string, advice = "ask for less"): never {
    const room = `the ${inMegabytes(this.mostBytes)} that the coordinator has for all running requests`;
    return fail("limit", `${what} does not fit ${room}; ${advice}, run less at a time, or ${RAISE_MEMORY}`);
  }

  /** Whether the catalog has taken all that it may from the requests. */
  get isCatalogFull(): boolean {
    return this.catalog.bytes - USUAL_CATALOG_BYTES >= ((1 - LEAST_FRACTION) * this.processBytes) / 2;
  }
}
