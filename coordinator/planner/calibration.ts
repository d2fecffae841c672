import { indexes, sumOf } from "../../shared/collections.ts";
import { ACTIVITIES, type Activity, type Usage } from "../../shared/protocol/usage.ts";
import type { CostModel } from "./model.ts";

/** What a node does in a batch: the amount of each activity, and the bytes of its messages. */
export type Amounts = Record<Activity | "bytesSent" | "bytesReceived", number>;

/** 1 Gbit/s. Nodes cannot measure their links, since a message's time on the way is mostly its wait for a processor. */
const NETWORK_MS_PER_BYTE = 8e-6;
/** Each batch counts this much less than the next. */
const FADING = 0.85;
/** What is assumed until batches say otherwise, in milliseconds for one of each. */
const FIRST_RATES: Record<Activity, number> = { join: 1e-5, merge: 2e-6, lookup: 1e-3, rewrite: 3e-4 };
/** The assumptions weigh as much as measurements of this many milliseconds. */
const PRIOR_MS = 5;
/** So does the assumption that a node is as fast as the others. It keeps plans from following noise. */
const SLOWNESS_PRIOR_MS = 200;
/** For all else, two made-up batches that keep the fitted line sensible where real ones are all alike. */
const FIRST_POINTS = [
  { bytes: 0, ms: 2 },
  { bytes: 2e6, ms: 16 },
];

export function noAmounts(): Amounts {
  return { join: 0, merge: 0, lookup: 0, rewrite: 0, bytesSent: 0, bytesReceived: 0 };
}

/** A node's load: its processor's time or its link's, whichever is longest. The largest among the nodes is the *makespan*. */
export function loadMs({ cpuMs, bytesSent, bytesReceived }: Omit<Usage, "spent">): number {
  return Math.max(cpuMs, Math.max(bytesSent, bytesReceived) * NETWORK_MS_PER_BYTE);
}

/**
 * What work costs, learned from what the nodes report of each batch. Every activity has a rate, and all else costs a
 * fixed time plus some for each byte. Those are fitted to all nodes together, and each node then has its own factor.
 */
export class Calibration {
  private readonly totals = new Map(ACTIVITIES.map((activity) => [activity, { ms: 0, amount: 0 }]));
  private points: { readonly bytes: number; readonly ms: number; readonly weight: number }[] = [];
  private rest = lineThrough([]);
  private readonly nodes: { measuredMs: number; modelledMs: number }[] = [];

  costs(nodeCount: number): CostModel {
    return {
      networkPerByte: NETWORK_MS_PER_BYTE / 1000,
      cpuPerByte: this.rest.perByte / 1000,
      cpuPerJoinUnit: this.rateOf("join") / 1000,
      cpuPerMergedByte: this.rateOf("merge") / 1000,
      slowness: indexes(nodeCount).map((node) => this.slownessOf(node)),
    };
  }

  cpuMs(node: number, amounts: Amounts): number {
    return this.modelledMs(amounts) * this.slownessOf(node);
  }

  /** `usages` are by node. */
  learn(usages: readonly Usage[]): void {
    // Some systems count processor time in steps that are longer than a small batch.
    if (usages.every(({ cpuMs }) => cpuMs === 0)) return;
    const busy = [...usages.entries()].filter(([, { spent }]) => ACTIVITIES.some((each) => spent[each].amount > 0));
    for (const [activity, total] of this.totals) {
      const amount = sumOf(usages, ({ spent }) => spent[activity].amount);
      if (amount === 0) continue;
      total.amount = total.amount * FADING + amount;
      total.ms = total.ms * FADING + sumOf(usages, ({ spent }) => spent[activity].ms);
    }
    const fresh = busy.map(([, { cpuMs, spent, bytesSent, bytesReceived }]) => ({
      bytes: bytesSent + bytesReceived,
      ms: cpuMs - sumOf(ACTIVITIES, (activity) => spent[activity].ms),
      weight: 1,
    }));
    const faded = this.points.map((point) => ({ ...point, weight: point.weight * FADING }));
    this.points = [...faded.filter(({ weight }) => weight > 0.05), ...fresh];
    this.rest = lineThrough(this.points);

    const modelled = busy.map(([, { spent, bytesSent, bytesReceived }]) => {
      const amounts = { ...noAmounts(), bytesSent, bytesReceived };
      for (const activity of ACTIVITIES) amounts[activity] = spent[activity].amount;
      return this.modelledMs(amounts);
    });
    // A batch that is slow on all nodes says nothing of any one of them.
    const scale = sumOf(busy, ([, { cpuMs }]) => cpuMs) / sumOf(modelled, (ms) => ms);
    for (const [i, [node, { cpuMs }]] of busy.entries()) {
      const { measuredMs = 0, modelledMs = 0 } = this.nodes[node] ?? {};
      this.nodes[node] = {
        measuredMs: measuredMs * FADING + cpuMs,
        modelledMs: modelledMs * FADING + modelled[i] * scale,
      };
    }
  }

  private modelledMs(amounts: Amounts): number {
    const { fixed, perByte } = this.rest;
    const activities = sumOf(ACTIVITIES, (activity) => amounts[activity] * this.rateOf(activity));
    return fixed + perByte * (amounts.bytesSent + amounts.bytesReceived) + activities;
  }

  private rateOf(activity: Activity): number {
    const { ms = 0, amount = 0 } = this.totals.get(activity) ?? {};
    return (ms + PRIOR_MS) / (amount + PRIOR_MS / FIRST_RATES[activity]);
  }

  private slownessOf(node: number): number {
    const { measuredMs = 0, modelledMs = 0 } = this.nodes[node] ?? {};
    return (measuredMs + SLOWNESS_PRIOR_MS) / (modelledMs + SLOWNESS_PRIOR_MS);
  }
}

/** By weighted least squares, with neither part negative. */
function lineThrough(measured: readonly { bytes: number; ms: number; weight: number }[]): {
  fixed: number;
  perByte: number;
} {
  const points = [...measured, ...FIRST_POINTS.map((point) => ({ ...point, weight: 0.5 }))];
  const mean = (of: (point: (typeof points)[number]) => number): number =>
    sumOf(points, (point) => point.weight * of(point)) / sumOf(points, ({ weight }) => weight);
  const [bytes, ms] = [mean((point) => point.bytes), mean((point) => point.ms)];
  const slope = mean((point) => (point.bytes - bytes) * (point.ms - ms)) / mean((point) => (point.bytes - bytes) ** 2);
  const perByte = Math.min(Math.max(slope, 0.1 * (ms / bytes)), ms / bytes);
  return { fixed: ms - perByte * bytes, perByte };
}
