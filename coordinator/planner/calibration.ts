import { groupBy, sumOf } from "../../shared/base/collections.ts";
import type { Host } from "../../shared/wire/protocol/membership.ts";
import { ACTIVITIES, type Activity, type Usage } from "../../shared/wire/protocol/usage.ts";
import { LinkRates } from "./link-rates.ts";
import type { CostModel } from "./model.ts";
import { Overheads } from "./overheads.ts";

/** What a node does in a batch: the amount of each activity, its chunk pairs, its messages and their bytes. */
export type Amounts = Record<Activity | "tasks" | "messages" | "bytesSent" | "bytesReceived", number>;

/** Each batch counts this much less than the next. */
const FADING = 0.85;
/** What is assumed until batches say otherwise, in milliseconds for one of each. */
const FIRST_RATES: Record<Activity, number> = { join: 1e-5, merge: 2e-6, lookup: 1e-3, rewrite: 3e-4 };
/** A node that strays further than this allows has had a mishap, such as a full collection, which no plan avoids. */
const [FIRST_SCATTER, MOST_SCATTER] = [0.05, 0.2];
/** Half of all normal errors are smaller than this many standard deviations. */
const MEDIAN_DEVIATIONS = 0.675;
/** The assumptions weigh as much as measurements of this many milliseconds. */
const PRIOR_MS = 5;
/**
 * The assumption that a node is as fast as the others weighs as much as this many milliseconds. It keeps plans from
 * following noise.
 */
const SLOWNESS_PRIOR_MS = 200;
/**
 * Plans take a node to be as fast as the others unless it strays by more standard errors than this, or homes would
 * follow the noise.
 */
const STANDARD_ERRORS = 2.5;

/** A call and its reply. */
export const MESSAGES_PER_EXCHANGE = 2;
/** On one core no gain in the peak is worth added work. This much crowding comes near enough to that. */
const MOST_CROWDING = 4;

export function noAmounts(): Amounts {
  return { join: 0, merge: 0, lookup: 0, rewrite: 0, tasks: 0, messages: 0, bytesSent: 0, bytesReceived: 0 };
}

/**
 * What work costs, learned from what the nodes report of each batch. Every activity has a rate, and all else is
 * overhead. Those are fitted to all nodes together, and each node then has its own factor.
 *
 * Say joins took 40 ms for a million units of work, where 10 ms was assumed. The assumption counts as a measurement of
 * 5 ms for half a million units, so the rate becomes 45 ms for 1.5 million: 30 ms a million.
 */
export class Calibration {
  private readonly totals = new Map(ACTIVITIES.map((activity) => [activity, { ms: 0, amount: 0 }]));
  private readonly overheads = new Overheads(FADING);
  /** The mean square of the logarithms of the factors by which single nodes strayed from the model, weighted by their times. */
  private scatter = FIRST_SCATTER;
  private readonly nodes: { measuredMs: number; modelledMs: number }[] = [];

  private links = new LinkRates();

  /** `hosts` are by node. */
  costs(hosts: readonly (Host | undefined)[]): CostModel {
    return {
      networkPerByte: hosts.map((_, node) => this.links.msPerByte(node) / 1000),
      cpuPerByte: this.overheads.msPer.byte / 1000,
      cpuPerTask: this.overheads.msPer.task / 1000,
      cpuPerJoinUnit: this.rateOf("join") / 1000,
      cpuPerMergedByte: this.rateOf("merge") / 1000,
      cpuPerRound: this.overheads.isMeasured ? this.overheads.msPer.batch / 1000 : 0,
      cpuPerExchange: this.overheads.isMeasured ? (MESSAGES_PER_EXCHANGE * this.overheads.msPer.message) / 1000 : 0,
      error: this.error,
      crowding: crowdingOn(hosts),
      slowness: hosts.map((_, node) => beyondNoise(this.slownessOf(node), this.scatter)),
    };
  }

  cpuMs(node: number, amounts: Amounts): number {
    if (Object.values(amounts).every((amount) => amount === 0)) return 0;
    return this.modelledMs(amounts) * this.slownessOf(node);
  }

  /** Each node's load: its processor's time or its link's, whichever is longest. The largest is the *makespan*. */
  loadsMs(byNode: readonly Pick<Usage, "cpuMs" | "bytesSent" | "bytesReceived">[]): number[] {
    return byNode.map(({ cpuMs, bytesSent, bytesReceived }, node) =>
      Math.max(cpuMs, Math.max(bytesSent, bytesReceived) * this.links.msPerByte(node)),
    );
  }

  linkMegabits(node: number): number {
    return 8 / (1000 * this.links.msPerByte(node));
  }

  /** By what share a node's time strays from the model, in the median. */
  get error(): number {
    return MEDIAN_DEVIATIONS * Math.sqrt(this.scatter);
  }

  /** `usages` are by node. */
  learn(usages: readonly Usage[]): void {
    this.links.learn(usages);
    const busy = [...usages.entries()].filter(([, { spent }]) => ACTIVITIES.some((each) => spent[each].amount > 0));
    // Some systems count processor time in steps that are longer than a small batch.
    if (busy.every(([, { cpuMs }]) => cpuMs === 0)) return;
    for (const [activity, total] of this.totals) {
      const amount = sumOf(usages, ({ spent }) => spent[activity].amount);
      if (amount === 0) continue;
      total.amount = total.amount * FADING + amount;
      total.ms = total.ms * FADING + sumOf(usages, ({ spent }) => spent[activity].ms);
    }
    this.overheads.learn(
      busy.map(([, usage]) => ({ counts: usage, ms: usage.cpuMs - sumOf(ACTIVITIES, (each) => usage.spent[each].ms) })),
    );

    const modelled = busy.map(([, { spent, ...counts }]) => {
      const amounts = { ...noAmounts(), ...counts };
      for (const activity of ACTIVITIES) amounts[activity] = spent[activity].amount;
      return this.modelledMs(amounts);
    });
    // A batch that is slow on all nodes says nothing of any one of them.
    const scale = sumOf(busy, ([, { cpuMs }]) => cpuMs) / sumOf(modelled, (ms) => ms);
    const errors = busy.map(([node, { cpuMs }], i) => Math.log(cpuMs / (modelled[i] * scale * this.slownessOf(node))));
    const weights = busy.map(([, { cpuMs }]) => cpuMs);
    const scatter =
      sumOf(errors.keys(), (i) => weights[i] * Math.min(MOST_SCATTER, errors[i] ** 2)) / sumOf(weights, (ms) => ms);
    if (errors.length > 1) this.scatter = FADING * this.scatter + (1 - FADING) * scatter;
    for (const [i, [node, { cpuMs }]] of busy.entries()) {
      const { measuredMs = 0, modelledMs = 0 } = this.nodes[node] ?? {};
      this.nodes[node] = {
        measuredMs: measuredMs * FADING + cpuMs,
        modelledMs: modelledMs * FADING + modelled[i] * scale,
      };
    }
  }

  forgetNodes(): void {
    this.nodes.length = 0;
    this.links = new LinkRates();
  }

  private modelledMs(amounts: Amounts): number {
    return this.overheads.msOf(amounts) + sumOf(ACTIVITIES, (activity) => amounts[activity] * this.rateOf(activity));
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

/**
 * Work that is shared out over m cores ends within total / m + (1 − 1 / m) × peak (Graham, 1966). So where nodes outnumber
 * the cores, a second of the total weighs 1 / (m − 1) of a second of the peak. Hosts work side by side, and share that.
 */
function crowdingOn(hosts: readonly (Host | undefined)[]): number[] {
  const byHost = groupBy(hosts, (host) => host?.name ?? Symbol());
  return hosts.map((host) => {
    const isCrowded = host !== undefined && (byHost.get(host.name)?.length ?? 0) > host.cores;
    return isCrowded ? Math.min(MOST_CROWDING, 1 / (host.cores - 1)) / byHost.size : 0;
  });
}

/** Leaves 1 where `slowness` is within the noise, and comes ever nearer to it the further out it is. */
function beyondNoise(slowness: number, scatter: number): number {
  const noise = STANDARD_ERRORS * Math.sqrt((scatter * (1 - FADING)) / (1 + FADING));
  const strayed = Math.abs(Math.log(slowness));
  return strayed > noise ? slowness ** (1 - (noise / strayed) ** 2) : 1;
}
