import { Queue } from "../../../shared/base/runtime/queue.ts";
import type { Catalog } from "../../catalog/index.ts";

/** A commit's place in the order. It must be left, whether or not the commit happens. */
export interface CommitPlace {
  /** The last version that the commit is to make, if it makes any. */
  readonly version?: number;
  /** Resolves once all earlier places have been left. */
  readonly reached: Promise<void>;
  leave(): void;
}

/**
 * Commits happen one at a time, in the order of their versions. So a writer takes its place when it asks for a version,
 * and should ask last of all. If it then fails while another waits behind it, its version is never made.
 */
export class CommitOrder {
  private readonly queue = new Queue();
  private readonly places = new Set<CommitPlace>();

  constructor(private readonly catalog: Catalog) {}

  /** A place for a commit that makes `count` versions above `after`, and above those of all earlier places. */
  joinForVersion(after: number, count: number): CommitPlace {
    const promised = [...this.places].map(({ version = 0 }) => version);
    return this.join(Math.max(this.catalog.version, after, ...promised) + count);
  }

  join(version?: number): CommitPlace {
    let release = (): void => undefined;
    const left = new Promise<void>((resolve) => (release = resolve));
    const reached = new Promise<void>((resolve) =>
      this.queue.run(() => {
        resolve();
        return left;
      }),
    );
    const place: CommitPlace = {
      version,
      reached,
      leave: () => {
        this.places.delete(place);
        release();
      },
    };
    this.places.add(place);
    return place;
  }

  /** Runs `task` in a place of its own. */
  run<T>(task: () => Promise<T>): Promise<T> {
    return this.queue.run(task);
  }
}
