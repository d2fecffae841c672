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
      return seal.call(this);
    };
  });
  return pause;
}

/** Holds back the nodes' answer to the next draft of a merge until `resume`. */
export function pauseNextDraft() {
  return pauseNextReply((request) => request?.areDrafts && request.rewrites[0].outputs[0].run);
}

/** Holds back a node's answer to the next step of a build until `resume`. */
export function pauseNextStep() {
  return pauseNextReply((request) => request?.joins?.some(({ work }) => work.probing === "all"));
}

/** `reached` resolves to what `find` has found in the request. */
function pauseNextReply(find) {
  const { call } = Job.prototype;
  const pause = {};
  const resumed = new Promise((resume) => Object.assign(pause, { resume }));
  onTestFinished(() => void (Job.prototype.call = call));
  pause.reached = new Promise((reach) => {
    Job.prototype.call = async function (node, method, request) {
      const reply = await call.call(this, node, method, request);
      const found = find(request);
      if (!found) return reply;
      Job.prototype.call = call;
      reach(found);
      await this.whileAlive(resumed);
      return reply;
    };
  });
  return pause;
}
