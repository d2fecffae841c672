import { sumOf } from "../../shared/collections.ts";
import { NO_NODE } from "../catalog/model.ts";
import type { Cargo, CostModel } from "./model.ts";

/** A peak is an estimate, and the work added to lower it is certain. So it must fall by this share of that work. */
const ADDED_WEIGHT = 0.4;

/** The seconds of work that a plan has put on each node so far. A step can be tried, looked at, and taken back. */
export class ClusterLoad {
  readonly sent: number[];
  readonly received: number[];
  readonly cpu: number[];
  /** The seconds that the step on trial adds, over all nodes. */
  added = 0;
  /** The largest load among the nodes that the step on trial touches. */
  touchedPeak = 0;
  /** The node and its three loads before each charge of that step. */
  private readonly journal: number[] = [];
  private journalled = 0;

  constructor(readonly costs: CostModel) {
    [this.sent, this.received, this.cpu] = [0, 1, 2].map(() => costs.slowness.map(() => 0));
  }

  get nodeCount(): number {
    return this.cpu.length;
  }

  /** What the plan costs. */
  get peak(): number {
    let peak = 0;
    for (let node = 0; node < this.nodeCount; node++) peak = Math.max(peak, this.loadOf(node));
    return peak;
  }

  /** What each processor would have to do if all their work were shared out by their speeds. */
  get evenCpu(): number {
    const { slowness } = this.costs;
    return sumOf(slowness.keys(), (node) => this.cpu[node] / slowness[node]) / sumOf(slowness, (factor) => 1 / factor);
  }

  get leastBusyNode(): number {
    let least = 0;
    for (let node = 1; node < this.nodeCount; node++) if (this.cpu[node] < this.cpu[least]) least = node;
    return least;
  }

  /** With a negative `work`, like any other charge, it takes an earlier one back. */
  chargeJoin(node: number, work: number): void {
    this.charge(node, 0, 0, work * this.costs.cpuPerJoinUnit);
  }

  chargeTransfer(from: number, to: number, bytes: number): void {
    if (from === to || bytes === 0) return;
    const { networkPerByte, cpuPerByte } = this.costs;
    if (from !== NO_NODE) this.charge(from, bytes * networkPerByte, 0, bytes * cpuPerByte);
    this.charge(to, 0, bytes * networkPerByte, bytes * cpuPerByte);
  }

  /** Charges for bringing `node` what it lacks of `needs`. */
  chargeFetches(needs: readonly Cargo[], node: number): void {
    for (const { home, missing, share } of needs) this.chargeTransfer(home, node, missing[node] * share);
  }

  /** Charges for sending partial results to a view chunk's home, and for merging them there. */
  chargePartial(from: number, home: number, bytes: number): void {
    if (home === NO_NODE || bytes === 0) return;
    this.chargeTransfer(from, home, bytes);
    this.charge(home, 0, 0, bytes * this.costs.cpuPerMergedByte);
  }

  keep(): void {
    this.journalled = 0;
    this.added = 0;
    this.touchedPeak = 0;
  }

  takeBack(): void {
    const { journal } = this;
    for (let at = this.journalled - 4; at >= 0; at -= 4) {
      const node = journal[at];
      this.sent[node] = journal[at + 1];
      this.received[node] = journal[at + 2];
      this.cpu[node] = journal[at + 3];
    }
    this.keep();
  }

  /**
   * Tries `step` on each of `nodes`, and keeps it where it leaves the lowest peak, or any up to `floor`. The work
   * that it adds counts a little too, or every choice below the floor would look alike. Ties go to the first.
   */
  keepBest(nodes: readonly number[], step: (node: number) => void, floor: number): number {
    let best = nodes[0];
    let bestCost = Infinity;
    this.keep();
    for (let i = 0; i < nodes.length && nodes.length > 1; i++) {
      step(nodes[i]);
      const cost = Math.max(floor, this.touchedPeak) + ADDED_WEIGHT * this.added;
      this.takeBack();
      if (cost >= bestCost) continue;
      best = nodes[i];
      bestCost = cost;
    }
    step(best);
    this.keep();
    return best;
  }

  private loadOf(node: number): number {
    return Math.max(this.sent[node], this.received[node], this.cpu[node]);
  }

  private charge(node: number, sent: number, received: number, cpu: number): void {
    const { journal } = this;
    journal[this.journalled++] = node;
    journal[this.journalled++] = this.sent[node];
    journal[this.journalled++] = this.received[node];
    journal[this.journalled++] = this.cpu[node];
    this.sent[node] += sent;
    this.received[node] += received;
    this.cpu[node] += cpu * this.costs.slowness[node];
    // As for a node of the usual speed, or work would gather on the fastest even where the peak does not ask for that.
    this.added += sent + cpu;
    this.touchedPeak = Math.max(this.touchedPeak, this.loadOf(node));
  }
}
