import { onTestFinished } from "vitest";
import { Job } from "../../coordinator/cluster/job.ts";

/** Has the next writer that seals keep its turn until `resume`, or fail with `breakOff`. */
export function pauseNextSeal() {
  const { seal } = Job.prototype;
  const pause = {};
  const resumed = new Promise((resume, breakOff) => Object.assign(pause, { resume, breakOff }));
  onTestFinished(() => void (Job.prototype.seal = seal));
  pause.reached = new Promise((reach) => {
    Job.prototype.seal = async function () {
      Job.prototype.seal = seal;
      reach();
      await this.whileAlive(resumed);
      return this.seal();
    };
  });
  return pause;
}
