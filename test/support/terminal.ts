import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { stripVTControlCharacters } from "node:util";
import { expect, onTestFinished } from "vitest";
import { MAIN } from "./processes.ts";

export const HAS_TERMINAL = /util-linux/.test(spawnSync("script", ["--version"], { encoding: "utf8" }).stdout ?? "");

export const KEYS = { tab: "\t", enter: "\r", up: "\x1b[A", ctrlC: "\x03", ctrlD: "\x04" };

/** Runs the built command line on a pseudo-terminal, which util-linux's `script` provides. */
export function onTerminal(args, { cwd, env } = {}) {
  const words = [process.execPath, MAIN, ...args].map((word) => `'${word.replaceAll("'", "'\\''")}'`);
  const child = spawn("script", ["--quiet", "--return", "--command", `exec ${words.join(" ")}`, "/dev/null"], {
    cwd,
    env: { ...process.env, SHELL: "/bin/sh", TERM: "xterm", ARRAYVIEW_HISTORY: "", ...env },
  });
  const closed = once(child, "close");
  onTestFinished(() => child.kill());
  let raw = "";
  let seen = 0;
  child.stdout.setEncoding("utf8").on("data", (part) => (raw += part));
  const text = () => stripVTControlCharacters(raw).replaceAll("\r", "");
  return {
    raw: () => raw,
    text,
    type: (keys) => child.stdin.write(keys),
    /** Waits for `pattern` to appear after whatever was last waited for, and returns the text up to its end. */
    async sees(pattern) {
      await expect.poll(() => text().slice(seen), { timeout: 40_000 }).toMatch(pattern);
      const fresh = text().slice(seen);
      const found = pattern.exec(fresh);
      seen += found.index + found[0].length;
      return fresh.slice(0, found.index + found[0].length);
    },
    status: async () => (await closed)[0],
  };
}
