import { transientLine } from "./print.ts";
import { counted, cutTo, oneLine, size } from "./terminal.ts";

/** Work that ends sooner than this needs no line. */
const QUIET_MS = 1000;
const REDRAW_MS = 200;

type Unit = "bytes" | "rows" | "share";

/**
 * One line on stderr that says how far some work is, and how long it will take at its mean rate so far.
 * It shows nothing for the first second, or if stderr is no terminal. `note` and `print` may be used meanwhile.
 */
export class Progress {
  private readonly startMs = performance.now();
  private drawnMs = -Infinity;
  private done = 0;
  private total?: number;
  private timer?: NodeJS.Timeout;

  constructor(
    private readonly label: string,
    private readonly unit: Unit,
  ) {
    if (unit === "share") this.total = 1;
    if (process.stderr.isTTY && process.env.TERM !== "dumb")
      this.timer = setInterval(() => this.draw(), REDRAW_MS).unref();
  }

  /**
   * `done` counts from the start of the work. `total` is kept until another is given, and is 1 for the unit `share`.
   */
  update(done: number, total = this.total): void {
    this.done = done;
    this.total = total;
    // Work that never yields would starve the timer.
    if (this.timer && performance.now() - this.drawnMs >= REDRAW_MS) this.draw();
  }

  close(): void {
    if (!this.timer) return;
    clearInterval(this.timer);
    this.timer = undefined;
    transientLine.clear();
  }

  private draw(): void {
    const { label, unit, done, total, startMs } = this;
    const nowMs = performance.now();
    if (nowMs - startMs < QUIET_MS) return;
    this.drawnMs = nowMs;
    const rate = (1000 * done) / (nowMs - startMs);
    const figures = total
      ? withTotal(unit, Math.min(done, total), total, rate)
      : [amount(unit, done), `${amount(unit, rate)}/s`];
    const end = `: ${figures.join(", ")}`;
    const room = (process.stderr.columns || 80) - 1;
    transientLine.show(cutTo(room, cutTo(Math.max(10, room - end.length), oneLine(label)) + end));
  }
}

function withTotal(unit: Unit, done: number, total: number, rate: number): string[] {
  const share = `${Math.floor((100 * done) / total)}%`;
  if (done === 0) return [share];
  const pace = unit === "share" ? `${((100 * rate) / total).toFixed(1)}%` : amount(unit, rate);
  // A load that has sent its last byte has yet to commit.
  return done < total ? [share, `${pace}/s`, `${timeLeft((total - done) / rate)} left`] : [share, "finishing"];
}

function amount(unit: Unit, count: number): string {
  return unit === "bytes" ? size(count) : counted(Math.round(count), "row");
}

function timeLeft(seconds: number): string {
  const whole = Math.ceil(seconds);
  if (whole < 60) return `${whole} s`;
  const minutes = Math.floor(whole / 60);
  return minutes < 60 ? `${minutes} min ${whole % 60} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}
