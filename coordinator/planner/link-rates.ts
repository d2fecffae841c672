import type { Usage } from "../../shared/wire/protocol/usage.ts";

/** 1 Gbit/s. On a faster link, bytes cost the processors more than they do the link. */
const LEAST_MS_PER_BYTE = 8e-6;
/** A link that is not seen to be slow is taken to be this much faster with each batch, so that it is tried again. */
const HOPE = 0.97;
const SAMPLES = 3;

/**
 * The speed of each node's link, learned from the transfers that the nodes time anyway.
 *
 * A transfer may also wait for a processor at either end. So it shows that the link is slow only if its node was idle
 * for longer than any peer was busy. Otherwise it only shows that the link is no slower.
 *
 * Say a node delivers 500 kB in 200 ms, and is idle for 190 of them. If no peer was busy for over 60 ms, the link has
 * 20 Mbit/s. If one was busy for 300 ms, it has 20 Mbit/s or more.
 */
export class LinkRates {
  /** By node, the latest last. Their median counts, so that one stall changes nothing. */
  private readonly samples: number[][] = [];

  msPerByte(node: number): number {
    return this.samples[node]?.toSorted((a, b) => a - b)[SAMPLES >> 1] ?? LEAST_MS_PER_BYTE;
  }

  /** `usages` are by node. */
  learn(usages: readonly Usage[]): void {
    for (const [node, { transfer }] of usages.entries()) {
      const measured = transfer ? transfer.ms / transfer.bytes : Infinity;
      const isSlow = transfer && usages.every(({ busyMs }, peer) => peer === node || transfer.idleMs > busyMs);
      const sample = isSlow ? measured : Math.min(measured, HOPE * this.msPerByte(node));
      const earlier = this.samples[node] ?? new Array<number>(SAMPLES).fill(LEAST_MS_PER_BYTE);
      this.samples[node] = [...earlier.slice(1), Math.max(LEAST_MS_PER_BYTE, sample)];
    }
  }
}
