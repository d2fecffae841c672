import { sumOf } from "../../../shared/base/collections.ts";
import { fail } from "../../../shared/base/errors.ts";
import { inMegabytes, RAISE_MEMORY } from "../../../shared/wire/protocol/memory.ts";
import type { Job } from "../../cluster/index.ts";

/** What one step of a query holds. It goes back when the job ends, if not before. */
export interface MemoryShare {
  /** Makes the share this large. Returns false, and leaves it as it was, if there is no room. */
  take(bytes: number): boolean;
  /** As `take`, but fails. `what` is for the message. */
  require(bytes: number, what: string): void;
  release(): void;
}

/** The part of the coordinator's memory that is for the groups, sorted rows and JSON results of running queries. */
export class QueryMemory {
  private readonly shares = new Map<MemoryShare, { readonly job: Job; readonly bytes: number }>();

  constructor(readonly mostBytes: number) {}

  shareFor(job: Job): MemoryShare {
    const { shares, mostBytes } = this;
    const share: MemoryShare = {
      take(bytes) {
        for (const [other, { job: its }] of shares) if (!its.isAlive) shares.delete(other);
        const fits = bytes + sumOf(shares, ([other, its]) => (other === share ? 0 : its.bytes)) <= mostBytes;
        if (fits) shares.set(share, { job, bytes });
        return fits;
      },
      require: (bytes, what) => void (share.take(bytes) || this.refuse(what)),
      release: () => void shares.delete(share),
    };
    return share;
  }

  refuse(what: string): never {
    const room = `the ${inMegabytes(this.mostBytes)} that the coordinator has for all running queries`;
    return fail("limit", `${what} does not fit ${room}; ask for less, run less at a time, or ${RAISE_MEMORY}`);
  }
}
