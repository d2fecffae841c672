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
