import { spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync } from "node:fs";
import { onTestFinished } from "vitest";
import { MAIN, scratch } from "./processes.ts";

export const OTHER_USER = 54_321;
/** Only root can start a process as another user. */
export const CAN_CHANGE_USER = process.platform === "linux" && process.getuid() === 0;

export function otherUsersFolder() {
  const folder = scratch(onTestFinished);
  chownSync(folder, OTHER_USER, OTHER_USER);
  return folder;
}

/**
 * Runs Node.js as a user who has no rights but one: it may read any file, as this checkout may lie in root's home.
 */
export function asOtherUser(args) {
  const user = [`--reuid=${OTHER_USER}`, `--regid=${OTHER_USER}`, "--clear-groups"];
  const rights = ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"];
  const child = spawn("setpriv", [...user, ...rights, process.execPath, ...args], {
    env: { ...process.env, ARRAYVIEW_LOG: "info" },
  });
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
