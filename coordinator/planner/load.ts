import { sumOf } from "../../shared/base/collections.ts";
import { NO_NODE } from "../catalog/index.ts";
import { type CostModel, joinSeconds } from "./model.ts";

/** What one of `ClusterLoad.steps` takes the coordinator. Time is counted so, and no plan depends on a clock. */
export const SECONDS_PER_STEP = 7e-8;
/** A peak is an estimate, and the work added to lower it is certain. So that work weighs this many times the error. */
const WEIGHT_PER_ERROR = 2;
/** How fast a second of excess gets dearer as the excess grows, so that the highest load comes down first. */
const STEEPNESS = 4;
/** Gumbel's scale, for errors of a given median. */
const SPREAD_PER_ERROR = 1.15;
/** Even with exact costs, a plan gains a little by relieving one of two nodes that are equally busy. */
const LEAST_SPREAD = 1 / 64;

/**
 * The largest of some loads that are each uncertain: of many nodes that are equally busy, one will be unlucky. If the
 * logarithms of their errors have Gumbel's distribution, it is this norm.
 */
export function expectedPeak(loads: readonly number[], error: number): number {
  const spread = Math.max(LEAST_SPREAD, SPREAD_PER_ERROR * error);
  const largest = Math.max(...loads);
  return largest <= 0 ? 0 : largest * sumOf(loads, (load) => Math.max(0, load / largest) ** (1 / spread)) ** spread;
}

/** The seconds of work that a plan puts on each node. A negative charge takes an earlier one back. */
export class ClusterLoad {
  readonly sent: number[];
  readonly received: number[];
  /** Without the fixed costs of the round and its exchanges. */
  readonly cpu: number[];
  /**
   * The penalty for all nodes' work together, which keeps a small gain in the peak from being bought with much more
   * work. It takes each node to be of the usual speed, or work would gather on the fastest for no gain.
   */
  drag = 0;
  /** The part of the drag that is for bytes between nodes. */
  shipping = 0;
  /** How many charges have been made. Planning takes time in proportion. */
  steps = 0;
  /** For each node: its pairs and view chunks, and the ways between it and another node that some bytes take. */
  private readonly parts: number[];
  private readonly exchanges: number[];
  /** The bytes from each node to each. */
  private readonly traffic: Float64Array;
  private level = Infinity;
  private excess = 0;

  constructor(readonly costs: CostModel) {
    const zeros = (): number[] => costs.slowness.map(() => 0);
    [this.sent, this.received, this.cpu, this.parts, this.exchanges] = [zeros(), zeros(), zeros(), zeros(), zeros()];
    this.traffic = new Float64Array(this.nodeCount ** 2);
  }

  get nodeCount(): number {
    return this.cpu.length;
  }

  get peak(): number {
    let peak = 0;
    for (let node = 0; node < this.nodeCount; node++) peak = Math.max(peak, this.of(node));
    return peak;
  }

  /** What a plan is judged by: the peak to expect and the drag, both with all fixed costs. */
  get cost(): number {
    const { cpuPerRound, cpuPerExchange, slowness, error } = this.costs;
    let { drag } = this;
    const loads = this.cpu.map((cpu, node) => {
      const fixed = (this.parts[node] > 0 ? cpuPerRound : 0) + this.exchanges[node] * cpuPerExchange;
      drag += fixed * this.weightOn(node);
      return Math.max(this.sent[node], this.received[node], cpu + fixed * slowness[node]);
    });
    return expectedPeak(loads, error) + drag;
  }

  /**
   * What work is first shared out by: how far all the nodes lie above the level, and the drag. It takes no time to read,
   * and it leaves out the fixed costs, which the first of many small moves to an idle node could never repay.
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
   * The load to aim at, if `more` seconds of work are still to be placed. All work is shared out by the nodes' speeds,
   * but among no more nodes than repay their fixed costs: total / k + k × fixed is least where each has √(total × fixed).
   */
  levelWith(more: number): number {
    const { slowness, cpuPerRound, cpuPerExchange } = this.costs;
    const total = sumOf(slowness.keys(), (node) => this.cpu[node] / slowness[node]) + more;
    const weight = sumOf(slowness.keys(), (node) => this.weightOn(node)) / this.nodeCount;
    const fixed = weight * (cpuPerRound + 2 * cpuPerExchange);
    return Math.max(total / sumOf(slowness, (factor) => 1 / factor), Math.sqrt(total * fixed));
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
    this.chargePart(node, sign);
    this.charge(node, 0, 0, sign * joinSeconds(work, this.costs));
  }

  /** Notes that the node takes part in the round. */
  chargePart(node: number, sign: number): void {
    this.parts[node] += sign;
  }

  chargeTransfer(from: number, to: number, bytes: number): void {
    if (from === to || bytes === 0) return;
    const { networkPerByte, cpuPerByte } = this.costs;
    const { drag } = this;
    this.charge(to, 0, bytes * networkPerByte[to], bytes * cpuPerByte);
    if (from === NO_NODE) return;
    this.charge(from, bytes * networkPerByte[from], 0, bytes * cpuPerByte);
    this.shipping += this.drag - drag;
    const way = from * this.nodeCount + to;
    const opened = Math.sign(this.traffic[way] + bytes) - Math.sign(this.traffic[way]);
    this.traffic[way] += bytes;
    this.exchanges[from] += opened;
    this.exchanges[to] += opened;
  }

  /** Charges for sending partial results to a view chunk's home, and for merging them there. */
  chargePartial(from: number, home: number, bytes: number): void {
    if (home === NO_NODE || bytes === 0) return;
    this.chargeTransfer(from, home, bytes);
    this.charge(home, 0, 0, bytes * this.costs.cpuPerMergedByte);
  }

  private weightOn(node: number): number {
    return Math.max(WEIGHT_PER_ERROR * this.costs.error, this.costs.crowding[node]);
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
    this.drag += received * WEIGHT_PER_ERROR * this.costs.error + cpu * this.weightOn(node);
    this.excess += this.excessOf(node) - before;
    this.steps++;
  }
}
