import { NO_NODE } from "../catalog/model.ts";
import type { Cargo, CostModel } from "./model.ts";

/** The seconds of work that a plan has put on each node so far. A step can be tried, looked at, and taken back. */
export class ClusterLoad {
  readonly network: number[];
  readonly cpu: number[];
  /** The seconds that the step on trial adds, over all nodes. */
  added = 0;
  /** The largest load among the nodes that the step on trial touches. */
  touchedPeak = 0;
  /** Node, network and processor load before each charge of that step. */
  private readonly journal: number[] = [];

  constructor(
    readonly nodeCount: number,
    readonly costs: CostModel,
  ) {
    this.network = new Array<number>(nodeCount).fill(0);
    this.cpu = new Array<number>(nodeCount).fill(0);
  }

  /** What the plan costs. */
  get peak(): number {
    return Math.max(...this.network, ...this.cpu);
  }

  charge(node: number, networkSeconds: number, cpuSeconds: number): void {
    this.journal.push(node, this.network[node], this.cpu[node]);
    this.network[node] += networkSeconds;
    this.cpu[node] += cpuSeconds;
    this.added += networkSeconds + cpuSeconds;
    this.touchedPeak = Math.max(this.touchedPeak, this.network[node], this.cpu[node]);
  }

  chargeTransfer(from: number, to: number, bytes: number): void {
    if (from === to || bytes === 0) return;
    if (from !== NO_NODE) this.charge(from, bytes * this.costs.networkPerByte, bytes * this.costs.cpuPerByte);
    this.charge(to, 0, bytes * this.costs.cpuPerByte);
  }

  /** Charges for bringing `node` what it lacks of `needs`. */
  chargeFetches(needs: readonly Cargo[], node: number): void {
    for (const { home, missing, share } of needs) this.chargeTransfer(home, node, missing[node] * share);
  }

  keep(): void {
    this.journal.length = 0;
    this.added = 0;
    this.touchedPeak = 0;
  }

  takeBack(): void {
    const { journal } = this;
    for (let at = journal.length - 3; at >= 0; at -= 3) {
      this.network[journal[at]] = journal[at + 1];
      this.cpu[journal[at]] = journal[at + 2];
    }
    this.keep();
  }

  /**
   * Tries `step` on each node, and keeps it on the one with the lowest `cost`. Ties go to the least added work,
   * or every choice below the current peak would look alike, and then to the least busy node.
   */
  keepBest(step: (node: number) => void, cost: () => number): number {
    let best = 0;
    let bestCost = Infinity;
    let bestAdded = Infinity;
    for (let node = 0; node < this.nodeCount; node++) {
      step(node);
      const [nodeCost, added] = [cost(), this.added];
      this.takeBack();
      if ((nodeCost - bestCost || added - bestAdded || this.cpu[node] - this.cpu[best]) >= 0) continue;
      best = node;
      bestCost = nodeCost;
      bestAdded = added;
    }
    step(best);
    this.keep();
    return best;
  }
}
