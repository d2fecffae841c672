/**
 * Follows docs/tutorial.md as a reader would. Its code blocks are the script: `csv` is a file to save, `sh` is
 * run, `text` is what that printed, and `json` is what the watcher prints next.
 */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { expect, onTestFinished, test } from "vitest";
import { MAIN, scratch, shell } from "../support/processes.ts";

const page = readFileSync(new URL("../../docs/tutorial.md", import.meta.url), "utf8");
const blocks = [...page.matchAll(/(.*)\n\n```(\w+)\n([^`]*)\n```/g)].map(([, lead, kind, text]) => ({
  lead,
  kind,
  text,
}));

/** Times and the port differ from run to run. */
const steady = (text) => text.replace(/[\d.,]+ m?s\b/g, "TIME").replace(/127\.0\.0\.1:\d+/, "ADDRESS");

/** The feed promises the order of removals, additions and the commit mark, but not that of rows among them. */
const changesIn = (lines) => ({ diffs: lines.map((line) => JSON.parse(line).diff), lines: lines.toSorted() });

/** Leaves a command running, as in a terminal of its own. Gives a function that waits for its next lines. */
function inTerminal(command, cwd) {
  const child = spawn(process.execPath, [MAIN, ...command.split(" ").slice(1)], {
    cwd,
    stdio: ["ignore", "pipe", "inherit"],
    env: { ...process.env, ARRAYVIEW_LOG: "error" },
  });
  const exited = once(child, "exit");
  onTestFinished(async () => {
    child.kill("SIGINT");
    await exited;
  });
  const output = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  return async (count) => {
    const lines = [];
    while (lines.length < count) lines.push((await output.next()).value);
    return lines;
  };
}

test("the tutorial's commands print what it shows", async () => {
  expect(blocks).toHaveLength(page.match(/^```/gm).length / 2);
  const cwd = scratch(onTestFinished);
  let printed = "";
  let watched = async (_count) => [];
  for (const { lead, kind, text } of blocks) {
    if (kind === "csv") writeFileSync(join(cwd, /Save this as `(.+?)`/.exec(lead)[1]), `${text}\n`);
    else if (kind === "text") expect(steady(printed)).toBe(steady(text));
    else if (kind === "json") {
      const shown = text.split("\n");
      expect(changesIn(await watched(shown.length))).toEqual(changesIn(shown));
    } else if (text === "arrayview up") [printed] = await inTerminal(`${text} --port 0`, cwd)(1);
    else if (text.startsWith("arrayview watch")) watched = inTerminal(text, cwd);
    else {
      const { status, stdout } = await shell(`set -e; exec 2>&1; ${text}`, { cwd });
      expect(status, stdout).toBe(0);
      printed = stdout.trimEnd();
    }
  }
});
