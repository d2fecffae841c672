import { upTo } from "../../../shared/base/collections.ts";
import type { Usage } from "../../../shared/wire/protocol/usage.ts";
import { NO_NODE, type Use } from "../../catalog/index.ts";
import { type Amounts, MESSAGES_PER_EXCHANGE, noAmounts, type RoundRecord } from "../../planner/index.ts";

/** What a transaction's plans expected of each node, and what they decided. */
export class Ledger {
  /** By node. */
  readonly expected: Amounts[];
  /** By node. Empty until the transaction is sealed. */
  measured: readonly Usage[] = [];
  /** The measured makespan over the expected one. */
  bias?: number;
  /** The units of join work, by the owner of the stage that they were for. */
  readonly workByOwner = new Map<string, number>();
  /** What its joins did with each chunk, for the window. */
  readonly uses = new Map<number, Use>();
  /** By view copy: how many groups its last merge left to be repaired. */
  readonly staleGroups = new Map<number, number>();
  /** Records of the first few rounds, for `EXPLAIN MAINTENANCE`. `roundCount` counts them all. */
  readonly rounds: RoundRecord[] = [];
  roundCount = 0;
  /** The senders and receivers, each two as one number, between which some bytes are expected. */
  private readonly ways = new Set<number>();

  constructor(nodeCount: number) {
    this.expected = upTo(nodeCount).map(noAmounts);
  }

  /** `from` or `to` may be `NO_NODE`, the coordinator. */
  expectTransfer(from: number, to: number, bytes: number): void {
    if (from === to) return;
    const way = (from + 1) * (this.expected.length + 1) + to + 1;
    if (bytes > 0 && !this.ways.has(way)) {
      this.ways.add(way);
      for (const node of [from, to]) if (node !== NO_NODE) this.expected[node].messages += MESSAGES_PER_EXCHANGE;
    }
    if (from !== NO_NODE) this.expected[from].bytesSent += bytes;
    if (to !== NO_NODE) this.expected[to].bytesReceived += bytes;
  }
}
