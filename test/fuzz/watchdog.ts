/** No timer fires while a loop never ends or fills the memory, so another thread watches for both. */
import { Worker } from "node:worker_threads";

const MOST_SECONDS = 60;
const MOST_BYTES = 1.5 * 2 ** 30;

const WATCHER = `
  const { parentPort } = require("node:worker_threads");
  let work;
  parentPort.on("message", (name) => (work = { name, startMs: performance.now() }));
  setInterval(() => {
    if (!work) return;
    const isLate = performance.now() - work.startMs > ${1000 * MOST_SECONDS};
    if (!isLate && process.memoryUsage.rss() < ${MOST_BYTES}) return;
    require("node:fs").writeSync(2, work.name + (isLate ? " hangs" : " takes too much memory") + "\\n");
    process.kill(process.pid, "SIGKILL");
  }, 50);`;

/** Ends this process, and names the work that was last begun, if that hangs or runs away. */
export function startWatchdog() {
  const worker = new Worker(WATCHER, { eval: true });
  return { begin: (name) => worker.postMessage(name), stop: () => worker.terminate() };
}
