import { sumOf } from "../../shared/base/collections.ts";
import { NO_NODE } from "../catalog/index.ts";
import { type CostModel, joinSeconds } from "./model.ts";

/** A peak is an estimate, and the work added to lower it is certain. So it must fall by this share of that work. */
const ADDED_WEIGHT = 0.3;
/** How fast a second of excess gets dearer as the excess grows, so that the highest load comes down first. */
const STEEPNESS = 4;

/** The seconds of work that a plan puts on each node. A negative charge takes an earlier one back. */
export class ClusterLoad {
  readonly sent: number[];
  readonly received: number[];
  readonly cpu: number[];
  /**
   * The work of all nodes together, as if each were of the usual speed. Otherwise work would gather on the fastest for
   * no gain.
   */
  private total = 0;
  private level = Infinity;
  private excess = 0;

  constructor(readonly costs: CostModel) {
    [this.sent, this.received, this.cpu] = [0, 1, 2].map(() => costs.slowness.map(() => 0));
  }

  get nodeCount(): number {
    return this.cpu.length;
  }

  /** What the plan costs. */
  get peak(): number {
    let peak = 0;
    for (let node = 0; node < this.nodeCount; node++) peak = Math.max(peak, this.of(node));
    return peak;
  }

  /**
   * The penalty for a plan's total work, which keeps a small gain in the peak from being bought with much more work.
   */
  get drag(): number {
    return ADDED_WEIGHT * this.total;
  }

  /**
   * What the stages make smaller, in place of the peak: how far all the nodes lie above the level, and the drag.
   * Unlike the peak, it gains by relieving one of two nodes that are equally busy, and it takes no time to read.
   */
  get strain(): number {
    return this.excess + this.drag;
  }

  get leastBusyNode(): number {
    const { cpu } = this;
    let least = 0;
    for (let node = 1; node < cpu.length; node++) if (cpu[node] < cpu[least]) least = node;
    return least;
  }

  /**
   * What each processor would have to do if all their work, and `more` seconds of it, were shared out by their speeds.
   */
  evenWith(more: number): number {
    const { slowness } = this.costs;
    const seconds = sumOf(slowness.keys(), (node) => this.cpu[node] / slowness[node]) + more;
    return seconds / sumOf(slowness, (factor) => 1 / factor);
  }

  of(node: number): number {
    return Math.max(this.sent[node], this.received[node], this.cpu[node]);
  }

  /** Sets the load up to which a node adds no strain. */
  aimAt(level: number): void {
    this.level = level;
    this.excess = sumOf(this.cpu.keys(), (node) => this.excessOf(node));
  }

  chargeJoin(node: number, work: number, sign: number): void {
    this.charge(node, 0, 0, sign * joinSeconds(work, this.costs));
  }

  chargeTransfer(from: number, to: number, bytes: number): void {
    if (from === to || bytes === 0) return;
    const { networkPerByte, cpuPerByte } = this.costs;
    if (from !== NO_NODE) this.charge(from, bytes * networkPerByte, 0, bytes * cpuPerByte);
    this.charge(to, 0, bytes * networkPerByte, bytes * cpuPerByte);
  }

  /** Charges for sending partial results to a view chunk's home, and for merging them there. */
  chargePartial(from: number, home: number, bytes: number): void {
    if (home === NO_NODE || bytes === 0) return;
    this.chargeTransfer(from, home, bytes);
    this.charge(home, 0, 0, bytes * this.costs.cpuPerMergedByte);
  }

  private excessOf(node: number): number {
    const over = this.of(node) - this.level;
    return over > 0 ? over * (1 + (STEEPNESS * over) / this.level) : 0;
  }

  private charge(node: number, sent: number, received: number, cpu: number): void {
    const before = this.excessOf(node);
    this.sent[node] += sent;
    this.received[node] += received;
    this.cpu[node] += cpu * this.costs.slowness[node];
    this.total += sent + cpu;
    this.excess += this.excessOf(node) - before;
  }
}
