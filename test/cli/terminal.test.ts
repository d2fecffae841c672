import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { EXAMPLES } from "../../cli/examples.ts";
import { Progress } from "../../cli/progress.ts";
import { cutTo, formatTable, note } from "../../cli/terminal.ts";
import { createProgram } from "../../dist/cli/program.js";
import { FRAMES_TYPE, FrameKind, frameHead } from "../../shared/wire/protocol/frames.ts";
import { arrayview, MAIN, scratch } from "../support/processes.ts";

const ERASE = "\r\x1b[K";

/** Stops the clock, and returns the list of what is written to stderr. */
function fakeStderr(properties) {
  const written = [];
  const stderr = { ...properties, write: (text) => written.push(text) };
  const getter = vi.spyOn(process, "stderr", "get").mockReturnValue(stderr);
  vi.useFakeTimers();
  vi.stubEnv("TERM", "xterm");
  onTestFinished(() => {
    getter.mockRestore();
    vi.useRealTimers();
    vi.unstubAllEnvs();
  });
  return written;
}

describe("progress", () => {
  test.each([
    ["bytes", 50e6, 200e6, "25%, 25.0 MB/s, 6 s left"],
    ["bytes", 200e6, 200e6, "100%, finishing"],
    ["bytes", 3e6, undefined, "3.0 MB, 1.5 MB/s"],
    ["rows", 2000, 100_000, "2%, 1,000 rows/s, 1 min 38 s left"],
    ["rows", 2000, 5e6, "0%, 1,000 rows/s, 1 h 23 min left"],
    ["rows", 5000, undefined, "5,000 rows, 2,500 rows/s"],
    ["share", 0.25, undefined, "25%, 12.5%/s, 6 s left"],
    ["share", 0, undefined, "0%"],
  ])("in %s, %d of %d after two seconds reads '%s'", (unit, done, total, figures) => {
    const written = fakeStderr({ isTTY: true });
    const progress = new Progress("work", unit);
    progress.update(done, total);
    vi.advanceTimersByTime(999);
    expect(written).toEqual([]);
    vi.advanceTimersByTime(1001);
    progress.close();
    vi.advanceTimersByTime(1000);
    expect(written.slice(-2)).toEqual([`${ERASE}work: ${figures}`, ERASE]);
  });

  test("fits on one row whatever its label, and makes way for a note", () => {
    const written = fakeStderr({ isTTY: true, columns: 24 });
    const progress = new Progress("\x1b\n東京東京東京東京東京東京", "share");
    vi.advanceTimersByTime(1000);
    note("hello");
    progress.close();
    expect(written).toEqual([`${ERASE}\\u001b\\n東京東京東…: 0%`, ERASE, "hello\n"]);
  });

  test("shows nothing off a terminal", () => {
    const written = fakeStderr({});
    const progress = new Progress("work", "rows");
    vi.advanceTimersByTime(5000);
    progress.update(1, 2);
    progress.close();
    expect(written).toEqual([]);
  });
});

test("a table is aligned by what its characters take on the screen, and holds only text", () => {
  const rows = ["東京", "e\u0301", "👩‍🔬", "\u202e"].map((name, i) => [name, 10 ** i]);
  expect(formatTable(["名", "n"], rows).split("\n")).toEqual([
    "名         n",
    "------  ----",
    "東京       1",
    "e\u0301         10",
    "👩‍🔬       100",
    "\\u202e  1000",
  ]);
  expect(["abcd", "abcde", "東京都"].map((text) => cutTo(4, text))).toEqual(["abcd", "abc…", "東…"]);
});

const commandsOf = (command) => [command, ...command.commands.flatMap(commandsOf)];

test("the help of each command ends with examples", () => {
  for (const command of commandsOf(createProgram())) {
    let help = "";
    command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
    expect(help, command.name()).toMatch(/\nExamples:\n {2}# .*\n {2}arrayview /);
  }
});

test.each(Object.values(EXAMPLES).flatMap((own) => own.flatMap(([, call]) => (call.startsWith("help") ? [] : call))))(
  "the example 'arrayview %s' is a right call",
  async (call) => {
    const args = call.match(/"[^"]*"|'[^']*'|\S+/g).map((word) => word.replace(/^(["'])(.*)\1$/, "$2"));
    const program = createProgram();
    const called = [];
    for (const command of commandsOf(program).slice(1)) command.action(() => called.push(command.name()));
    await program.parseAsync(args, { from: "user" });
    expect(called).toEqual([["drain", "nodes"].includes(args[1]) ? args[1] : args[0]]);
  },
);

test.each([["status"], ["verify"], ["watch", "V"]])(
  "%s on a mistyped folder says so, and makes none",
  async (...args) => {
    const cwd = scratch(onTestFinished);
    expect(await arrayview([...args, "--dir", "typo"], { cwd })).toMatchObject({
      status: 1,
      stderr: "error (not_found): typo holds no cluster\n",
    });
    expect(readdirSync(cwd)).toEqual([]);
  },
);

test("load --create does not take the first file for the array's name", async () => {
  const cwd = scratch(onTestFinished);
  for (const name of ["a.csv", "b.csv"]) writeFileSync(join(cwd, name), "x,y\n1,2\n");
  expect(await arrayview(["load", "a.csv", "b.csv", "--create"], { cwd })).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("a.csv is a file; name the array first"),
  });
});

test("--rejects may not be a new file in the folder that is streamed, even through a link", async () => {
  const cwd = scratch(onTestFinished);
  mkdirSync(join(cwd, "incoming"));
  symlinkSync("incoming", join(cwd, "link"));
  expect(await arrayview(["stream", "A", "link", "--rejects", "link/bad.csv"], { cwd })).toMatchObject({
    status: 1,
    stderr: "error (bad_input): --rejects link/bad.csv is among what is to be loaded\n",
  });
  expect(readdirSync(join(cwd, "incoming"))).toEqual([]);
});

test.each([
  ["SIGINT", 130],
  ["SIGTERM", 143],
])("%s in the middle of a result ends sql with %d, and leaves no file", async (signal, status) => {
  const cwd = scratch(onTestFinished);
  const stalling = createServer().listen(0, "127.0.0.1");
  onTestFinished(() => stalling.close());
  await once(stalling, "listening");
  const args = ["sql", "SELECT 1", "-o", "a.csv", "--url", `http://127.0.0.1:${stalling.address().port}`];
  const child = spawn(process.execPath, [MAIN, ...args], { cwd, stdio: "ignore" });
  const [, response] = await once(stalling, "request");
  response.writeHead(200, { "content-type": FRAMES_TYPE }).write(frameHead(FrameKind.DATA, 4));
  response.write("a\n1\n");
  await expect
    .poll(() => readdirSync(cwd).map((name) => statSync(join(cwd, name)).size), { timeout: 20_000 })
    .toEqual([4]);
  child.kill(signal);
  expect([(await once(child, "exit"))[0], readdirSync(cwd)]).toEqual([status, []]);
});
