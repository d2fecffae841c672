import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { chownSync } from "node:fs";
import { onTestFinished } from "vitest";
import { MAIN, scratch } from "./processes.ts";

export const OTHER_USER = 54_321;
const AS_OTHER_USER = { uid: OTHER_USER, gid: OTHER_USER, cwd: "/" };
/** Only root can start a process as another user, who must also be able to read Node.js and this checkout. */
export const CAN_CHANGE_USER =
  process.platform === "linux" && spawnSync(process.execPath, [MAIN, "--help"], AS_OTHER_USER).status === 0;

export function otherUsersFolder() {
  const folder = scratch(onTestFinished);
  chownSync(folder, OTHER_USER, OTHER_USER);
  return folder;
}

/** Runs Node.js as a user who has no rights. */
export function asOtherUser(args) {
  const child = spawn(process.execPath, args, { ...AS_OTHER_USER, env: { ...process.env, ARRAYVIEW_LOG: "info" } });
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) child[name].on("data", (text) => (output[name] += text));
  const ended = once(child, "close").then(([status]) => ({ status, ...output }));
  onTestFinished(() => {
    child.kill();
    return ended;
  });
  return { output, ended };
}

export const arrayviewAsOtherUser = (args) => asOtherUser([MAIN, ...args]);
