import { ArrayViewError, fail } from "../../../shared/base/errors.ts";
import { Queue, SingleFlight } from "../../../shared/base/runtime/queue.ts";
import { keepersOf } from "../../catalog/index.ts";
import { type Database, mirrorCount, type Transaction } from "../../storage/index.ts";
import { Moves } from "./moves.ts";
import { planExit, planMirrors, planShare } from "./plan-moves.ts";

/** One step holds up the next batch, so it copies about this much. */
const STEP_BYTES = 16 * 2 ** 20;

/**
 * Copies and moves chunks between batches: to make up for lost copies, to fill a new node, and to empty one that is to
 * go.
 */
export class Balancer {
  /** The `situation` in which balancing last finished. There is more to do only once the situation differs. */
  private balancedFor = "";
  private hasSkipped = false;
  private readonly balancing = new SingleFlight(() => this.balance());
  private readonly drains = new Queue();

  constructor(private readonly database: Database) {}

  /** Resolves when there is nothing more to copy. */
  async settle(): Promise<void> {
    while (this.balancedFor !== this.situation) await this.balancing.run();
  }

  /** Has the chunks that could not be copied tried again. */
  retry(): void {
    if (this.hasSkipped) this.balancedFor = "";
  }

  /** Moves all that a node holds to the others, and retires it. One that is down is just forgotten. */
  drain(id: string): Promise<void> {
    const { database } = this;
    const { context } = database;
    return this.drains.run(async () => {
      context.leaving = id;
      try {
        while (await database.write((transaction) => stepOut(transaction, id, STEP_BYTES)));
        // Batches may have put more there, so the last step leaves them no time.
        await database.write(async (transaction) => {
          await stepOut(transaction, id, Infinity);
          transaction.writes.record({ kind: "node", id, state: "retired" });
        });
      } finally {
        context.leaving = undefined;
      }
    });
  }

  private get situation(): string {
    const { members, context } = this.database;
    return `${members.epoch} ${context.catalog.settings.get("cluster.replicas")} ${context.leaving}`;
  }

  private async balance(): Promise<void> {
    const { situation, database } = this;
    const damaged = new Set<number>();
    for (let stepBytes = STEP_BYTES, isDone = false; !isDone; ) {
      let tried: readonly number[] = [];
      try {
        isDone = await database.write((transaction) => {
          const moves = new Moves(transaction, stepBytes, damaged);
          tried = moves.ids;
          return stepTowardsBalance(moves);
        });
        stepBytes = Math.min(STEP_BYTES, 4 * stepBytes);
      } catch (error) {
        if (!(error instanceof ArrayViewError) || error.code !== "corrupt" || tried.length === 0) throw error;
        // One damaged chunk must not keep the others from their copies, so ever smaller steps single it out.
        if (tried.length === 1) damaged.add(tried[0]);
        if (tried.length === 1) database.context.log.error(`a chunk cannot be copied: ${error.message}`);
        stepBytes = Math.max(1, stepBytes / 8);
      }
    }
    [this.balancedFor, this.hasSkipped] = [situation, damaged.size > 0];
  }
}

/** Returns whether there was nothing left to do. */
async function stepTowardsBalance(moves: Moves): Promise<boolean> {
  const { transaction } = moves;
  const { catalog, leaving } = transaction.context;
  planMirrors(moves);
  const node = catalog.nodes.findIndex((id) => leaving === undefined && catalog.nodeStates.get(id) === "filling");
  if (moves.isEmpty && node >= 0) planShare(moves, node);
  await moves.run();
  if (!moves.isEmpty || node < 0) return moves.isEmpty;
  transaction.writes.record({ kind: "node", id: catalog.nodes[node], state: "up" });
  // The node may have kept runs from before it went down. It drops those that have enough copies elsewhere, and keeps
  // the rest, as a run that could not be copied may yet be mended from them.
  const isSpare = (keepers: readonly number[]): boolean =>
    !keepers.includes(node) && keepers.length > mirrorCount(transaction.snapshot);
  const spares = [...catalog.allRuns()].flatMap((kept) => (isSpare(keepersOf(kept)) ? kept.run : []));
  transaction.writes.garbage.departures.push({ node, runs: spares });
  return false;
}

/** Returns whether the step was full, so that more may be left. */
async function stepOut(transaction: Transaction, id: string, bytes: number): Promise<boolean> {
  const { catalog } = transaction.context;
  if (!catalog.nodeStates.has(id)) fail("not_found", `there is no node ${id}; there are ${catalog.nodes.join(", ")}`);
  const replicas = transaction.snapshot.settings["cluster.replicas"];
  if (catalog.nodeStates.get(id) === "down" && catalog.runsShortOf(replicas).length > 0)
    fail("conflict", `node ${id} is down, and cannot be retired until the others have made up for its copies`);
  if (!catalog.nodes.includes(id)) return false;
  if (catalog.nodes.length <= replicas)
    fail("conflict", `node ${id} cannot be drained: cluster.replicas is ${replicas}, so that many nodes must remain`);
  const moves = new Moves(transaction, bytes);
  planExit(moves, catalog.nodes.indexOf(id));
  await moves.run();
  return moves.isFull;
}
