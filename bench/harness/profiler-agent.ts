/** Preloaded into each process of a cluster. One SIGUSR2 starts V8's profiler, and the next has it write its file. */
import { writeFileSync } from "node:fs";
import { Session } from "node:inspector/promises";
import { join } from "node:path";

const INTERVAL_MICROSECONDS = 500;

const session = new Session();
let isRunning = false;

process.on("SIGUSR2", async () => {
  isRunning = !isRunning;
  if (isRunning) {
    session.connect();
    await session.post("Profiler.enable");
    await session.post("Profiler.setSamplingInterval", { interval: INTERVAL_MICROSECONDS });
    await session.post("Profiler.start");
  } else {
    const { profile } = await session.post("Profiler.stop");
    writeFileSync(join(process.env.PROFILE_FOLDER ?? ".", `${process.pid}.cpuprofile`), JSON.stringify(profile));
    session.disconnect();
  }
});
