/** What `work` gives, or undefined if `deadlineMs`, by `performance.now()`, comes first. The work goes on. */
export function until<T>(deadlineMs: number, work: Promise<T>): Promise<T | undefined> {
  if (deadlineMs === Infinity) return work;
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => resolve(undefined), Math.max(0, deadlineMs - performance.now()));
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
