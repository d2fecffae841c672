/** Runs tasks one at a time, in the order that they came. */
export class Queue {
  /** The tasks that are waiting or running. */
  length = 0;
  private last: Promise<unknown> = Promise.resolve();

  run<T>(task: () => Promise<T>): Promise<T> {
    this.length++;
    const result = this.last.then(task).finally(() => this.length--);
    this.last = result.catch(() => undefined);
    return result;
  }
}

/** A task that runs once at a time. Whoever asks for it meanwhile waits for that run. */
export class SingleFlight {
  private running?: Promise<void>;

  constructor(private readonly task: () => Promise<void>) {}

  run(): Promise<void> {
    this.running ??= this.task().finally(() => (this.running = undefined));
    return this.running;
  }
}
