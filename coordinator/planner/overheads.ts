import { sumOf } from "../../shared/base/collections.ts";
import type { Usage } from "../../shared/wire/protocol/usage.ts";

type Counts = Pick<Usage, "tasks" | "messages" | "bytesSent" | "bytesReceived">;

const CAUSES = ["batch", "byte", "task", "message"] as const;

type PerCause = Record<(typeof CAUSES)[number], number>;

interface Point {
  readonly causes: PerCause;
  readonly ms: number;
  readonly weight: number;
}

/** What is assumed, in milliseconds for one of each, and by about how much that may be wrong. */
const PRIOR: PerCause = { batch: 2, byte: 7e-6, task: 0.02, message: 0.15 };
const DOUBT: PerCause = { batch: 10, byte: 2e-6, task: 0.02, message: 0.2 };
/** How far one node's time in one batch strays. */
const NOISE_MS = 15;
const LEAST_WEIGHT = 0.05;
const FITTING_ROUNDS = 20;

/**
 * The time that nodes spend outside the activities that they time: on messages, on the disk, and on keeping track of
 * chunks. Batches are often too alike to tell its causes apart, so the fit is held near an assumption, as in ridge
 * regression.
 */
export class Overheads {
  readonly msPer = { ...PRIOR };
  private points: Point[] = [];

  constructor(private readonly fading: number) {}

  get isMeasured(): boolean {
    return this.points.length > 0;
  }

  msOf(counts: Counts): number {
    return this.msOfCauses(causesOf(counts));
  }

  /** Takes what each node measured in one batch. */
  learn(measured: readonly { readonly counts: Counts; readonly ms: number }[]): void {
    const { msPer } = this;
    const faded = this.points.map((point) => ({ ...point, weight: point.weight * this.fading }));
    const fresh = measured.map(({ counts, ms }) => ({ causes: causesOf(counts), ms, weight: 1 }));
    this.points = [...faded.filter(({ weight }) => weight > LEAST_WEIGHT), ...fresh];
    const sumsWith = (value: (point: Point) => number): number[] =>
      CAUSES.map((cause) => sumOf(this.points, (point) => point.weight * point.causes[cause] * value(point)));
    const wanted = sumsWith(({ ms }) => ms);
    const moments = CAUSES.map((cause) => sumsWith(({ causes }) => causes[cause]));
    // Least squares, one cause at a time.
    for (let round = 0; round < FITTING_ROUNDS; round++) {
      for (const [i, cause] of CAUSES.entries()) {
        const pull = (NOISE_MS / DOUBT[cause]) ** 2;
        const [batch, byte, task, message] = moments[i];
        const slope = wanted[i] - this.msOfCauses({ batch, byte, task, message });
        const step = (slope + pull * (PRIOR[cause] - msPer[cause])) / (moments[i][i] + pull);
        msPer[cause] = Math.max(PRIOR[cause] / 10, msPer[cause] + step);
      }
    }
  }

  private msOfCauses({ batch, byte, task, message }: PerCause): number {
    const { msPer } = this;
    return batch * msPer.batch + byte * msPer.byte + task * msPer.task + message * msPer.message;
  }
}

function causesOf({ tasks, messages, bytesSent, bytesReceived }: Counts): PerCause {
  return { batch: 1, byte: bytesSent + bytesReceived, task: tasks, message: messages };
}
