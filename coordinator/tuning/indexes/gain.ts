/**
 * What an index is worth, after Kllapi et al., "Automated Management of Indexes for Dataflow Processing Engines in
 * IaaS Clouds". Times are in quanta, the units in which nodes are rented.
 *
 * Each query in the window adds what the index saved it, or would have, faded by its age. The index must pay for
 * being built, and in money also for being stored through a whole window.
 *
 * Say a build takes 100, and two queries would each have saved 80: one just now, and one as long ago as `fading`. The
 * gain in time is 80 + 80/e − 100, or about 9.
 */
import { sumOf } from "../../../shared/base/collections.ts";

/** What one or more queries saved: of their own time, and of all nodes' time together. */
export interface Saving {
  readonly at: number;
  time: number;
  nodeTime: number;
}

export interface Outlay {
  /** How long a build takes, and how long it keeps nodes busy, all together. */
  readonly time: number;
  readonly nodeTime: number;
  readonly gigabytes: number;
}

export interface Terms {
  /** From 0, where only money counts, to 1, where only time does. */
  readonly alpha: number;
  /** A saving that is this old counts 1/e. */
  readonly fading: number;
  readonly window: number;
  /** For a quantum: of one node, and of one gigabyte. */
  readonly nodePrice: number;
  readonly storagePrice: number;
}

export interface Gain {
  readonly time: number;
  readonly money: number;
  /** Both together, as money. Indexes are ranked by it. */
  readonly total: number;
}

export function gainOf(savings: readonly Saving[], outlay: Outlay, now: number, terms: Terms): Gain {
  const { alpha, fading, window, nodePrice, storagePrice } = terms;
  const weightOf = ({ at }: Saving): number => (at <= now && now - at <= window ? Math.exp((at - now) / fading) : 0);
  const time = sumOf(savings, (saving) => weightOf(saving) * saving.time) - outlay.time;
  const nodeTime = sumOf(savings, (saving) => weightOf(saving) * saving.nodeTime) - outlay.nodeTime;
  const money = nodePrice * nodeTime - storagePrice * outlay.gigabytes * window;
  return { time, money, total: alpha * nodePrice * time + (1 - alpha) * money };
}

export function isWorthBuilding({ time, money }: Gain): boolean {
  return time > 0 && money > 0;
}

/** With one gain on each side of zero, an index is neither built nor dropped. */
export function isWorthKeeping({ time, money }: Gain): boolean {
  return time > 0 || money > 0;
}
