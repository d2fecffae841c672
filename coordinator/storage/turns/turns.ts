import type { Catalog } from "../../catalog/index.ts";
import { Claim, type Names } from "./claim.ts";

/** Each writer takes several steps' worth of a node's memory. */
export const MOST_WRITERS = 8;

/** Runs tasks whose claims overlap one at a time, in the order that they came, and a few others side by side. */
export class Turns {
  private readonly running = new Set<Claim>();
  private readonly waiting: { readonly names: Names; begin(claim: Claim): void }[] = [];

  constructor(private readonly catalog: Catalog) {}

  get isIdle(): boolean {
    return this.running.size === 0;
  }

  async run<T>(names: Names, task: (claim: Claim) => Promise<T>): Promise<T> {
    const claim = await new Promise<Claim>((begin) => {
      this.waiting.push({ names, begin });
      this.grant();
    });
    try {
      return await task(claim);
    } finally {
      this.running.delete(claim);
      this.grant();
    }
  }

  /** Claims are worked out anew each time, as the task that just ended may have made or dropped a view. */
  private grant(): void {
    if (this.waiting.length === 0) return;
    const claimOf = Claim.makerFor(this.catalog);
    const ahead = [...this.running];
    for (const waiter of this.waiting.splice(0)) {
      const claim = claimOf(waiter.names);
      if (this.running.size >= MOST_WRITERS || ahead.some((other) => other.overlaps(claim))) {
        this.waiting.push(waiter);
      } else {
        this.running.add(claim);
        waiter.begin(claim);
      }
      ahead.push(claim);
    }
  }
}
