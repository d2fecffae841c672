import { Worker } from "node:worker_threads";
import { type PlainDialect, type PlainRows, splitPlainRows } from "./plain-rows.ts";

type Answer = PlainRows | undefined | "failed";

/** Runs `splitPlainRows` in worker threads. The jobs of one that fails, or cannot start, are done in this thread. */
export class SplitThreads {
  /** Each worker's unanswered jobs, oldest first. */
  private readonly queues = new Map<Worker, ((answer: Answer) => void)[]>();

  constructor(count: number) {
    try {
      while (this.queues.size < count) this.start();
    } catch {
      // The system may allow no more threads, and the work needs none.
    }
  }

  /** `bytes` should lie in shared memory, or all of their buffer is copied. */
  async split(bytes: Buffer, dialect: PlainDialect): Promise<PlainRows | undefined> {
    const [idlest] = [...this.queues].sort(([, a], [, b]) => a.length - b.length);
    if (!idlest) return splitPlainRows(bytes, dialect);
    const [worker, queue] = idlest;
    const answer = await new Promise<Answer>((resolve) => {
      queue.push(resolve);
      worker.ref();
      worker.postMessage({ bytes, dialect });
    });
    return answer === "failed" ? splitPlainRows(bytes, dialect) : answer;
  }

  /** Jobs under way are never answered. */
  close(): void {
    for (const worker of this.queues.keys()) void worker.terminate();
    this.queues.clear();
  }

  private start(): void {
    const worker = new Worker(new URL("./split-thread.js", import.meta.url));
    const queue: ((answer: Answer) => void)[] = [];
    this.queues.set(worker, queue);
    worker.on("message", (rows: PlainRows | undefined) => {
      if (!this.queues.has(worker)) return;
      queue.shift()?.(rows);
      // An idle worker must not keep alive a process that has let go of the reader.
      if (queue.length === 0) worker.unref();
    });
    worker.on("error", () => {
      if (this.queues.delete(worker)) for (const answer of queue) answer("failed");
    });
    worker.unref();
  }
}
