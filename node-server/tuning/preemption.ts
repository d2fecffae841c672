import type { Clock } from "../../shared/base/runtime/clock.ts";
import type { Stepwise } from "../../shared/base/runtime/stepwise.ts";
import type { Job, NodeRpc } from "../jobs/index.ts";

/**
 * How long background work waits before it gives up. It keeps an old version readable, so it must not wait for ever.
 */
const PATIENCE_MS = 1000;
const RETRY_MS = 2;
/** How long background work may go on before it checks for other requests. */
const TURN_MS = 1;

/** To be awaited between the steps of some work. False if the rest should be left for another time. */
export type Turn = () => Promise<boolean>;

/** Does `work` in turns. Undefined if it was broken off. */
export async function inTurns<T>(work: Stepwise<T>, turn: Turn): Promise<T | undefined> {
  while (await turn()) {
    const step = work.next();
    if (step.done) return step.value;
  }
  return undefined;
}

/** Lets real work preempt background work. */
export class Preemption {
  /**
   * Set while the coordinator has any client's request in hand, so that background work stops before the request
   * reaches this node.
   */
  isHeld = false;
  /** The requests in progress that give way. */
  private preemptible = 0;

  constructor(
    private readonly rpc: NodeRpc,
    private readonly clock: Clock,
  ) {}

  /**
   * Runs a request's `work`. If it `isPreemptible`, its steps wait for as long as the node has any other request to
   * answer.
   */
  async run<T>(job: Job, isPreemptible: boolean, work: (turn: Turn) => Promise<T>): Promise<T> {
    if (!isPreemptible) return work(async () => !job.turnIsOver || job.pause().then(() => true));

    const { clock, rpc } = this;
    let [waitedMs, turnStartMs] = [0, -Infinity];
    const turn = async (): Promise<boolean> => {
      if (clock.now() - turnStartMs < TURN_MS) return true;
      await job.pause();
      for (; this.isHeld || rpc.answering > this.preemptible; waitedMs += RETRY_MS) {
        if (waitedMs >= PATIENCE_MS) return false;
        await job.whileAlive(new Promise<void>((resolve) => clock.after(RETRY_MS, resolve)));
      }
      turnStartMs = clock.now();
      return true;
    };
    if (this.preemptible++ === 0) this.isHeld = false;
    return work(turn).finally(() => this.preemptible--);
  }
}
