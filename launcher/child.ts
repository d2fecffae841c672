import { type ChildProcess, fork } from "node:child_process";
import { fileURLToPath } from "node:url";
import { ArrayViewError, type ErrorCode } from "../shared/base/errors.ts";
import { EXITED } from "../shared/base/events/phrases.ts";
import { sizeInBytes } from "../shared/wire/protocol/memory.ts";

/** Where a coordinator listens for nodes, or is ready for clients. */
interface Announcement {
  readonly kind: "listening" | "ready";
  readonly address: string;
  readonly postgres?: string;
}

/** What a server process tells the launcher that started it. */
export type ChildMessage =
  | Announcement
  | { readonly kind: "retired" }
  | { readonly kind: "failed"; readonly code: ErrorCode; readonly message: string };

/** The variable that tells a process how the one before it ended. */
export const LAST_END = "ARRAYVIEW_LAST_END";

const COMMAND_LINE = fileURLToPath(new URL("../cli/main.js", import.meta.url));
const STOP_PATIENCE_MS = 8000;

/**
 * What makes a process faster, at the price of memory.
 *
 * Columns live outside V8's heap but count towards its limit, and a small heap's limit would start a full collection
 * for every batch. And glibc is to reuse the memory of large columns, where by default it maps each afresh, at a page
 * fault for every 4 kB. With one arena, what a message has freed can hold a column, and a large load stays within
 * `--memory`. glibc is also to ask for huge pages, as a batch touches rows all over the array.
 */
const ROOMY = {
  execArgv: ["--initial-old-space-size=256", "--min-semi-space-size=16"],
  env: {
    MALLOC_MMAP_THRESHOLD_: `${32 * 2 ** 20}`,
    MALLOC_ARENA_MAX: "1",
    MALLOC_TRIM_THRESHOLD_: `${128 * 2 ** 20}`,
    GLIBC_TUNABLES: `glibc.malloc.hugetlb=1:glibc.malloc.top_pad=${16 * 2 ** 20}`,
  },
};

/**
 * Has glibc give each column back when it is freed. The gaps between them would otherwise add up as the cache turns
 * over. Such a node starts its full collections itself.
 */
const CRAMPED = { execArgv: ["--initial-old-space-size=256"], env: { MALLOC_MMAP_THRESHOLD_: `${2 ** 15}` } };

/** A node that has less than a gigabyte cannot pay for speed with memory. */
function isCramped(args: readonly string[]): boolean {
  return args[0] === "node" && args.includes("--memory") && sizeInBytes(args[args.indexOf("--memory") + 1]) < 2 ** 30;
}

/** A coordinator or a node, run as `arrayview coordinator` or `arrayview node`. It ends itself if this process goes. */
export class Child {
  /** Resolves when the process has ended, with an error that says why. */
  readonly ended: Promise<ArrayViewError>;
  /** Set once a node has been drained. */
  isRetired = false;
  private readonly process: ChildProcess;
  private failure?: ArrayViewError;

  constructor(
    readonly name: string,
    args: readonly string[],
    logLevel?: string,
    lastEnd?: string,
  ) {
    const { execArgv, env } = isCramped(args) ? CRAMPED : ROOMY;
    // A local cluster must not become the standby of whichever cluster the shell is set up for.
    this.process = fork(COMMAND_LINE, args, {
      execArgv,
      env: { ...env, ARRAYVIEW_LOG: logLevel, ...process.env, ARRAYVIEW_CATALOG: undefined, [LAST_END]: lastEnd },
      stdio: ["ignore", "ignore", "inherit", "ipc"],
    });
    this.process.on("message", (message: ChildMessage) => {
      if (message.kind === "retired") this.isRetired = true;
      if (message.kind === "failed") this.failure = new ArrayViewError(message.code, message.message);
    });
    this.ended = new Promise((resolve) => {
      const end = (how: string): void => resolve(this.failure ?? new ArrayViewError("unavailable", `${name} ${how}`));
      this.process.once("error", (error) => end(`could not be run: ${error.message}`));
      this.process.once("close", (status, signal) => end(signal ? `was ended by ${signal}` : `${EXITED} ${status}`));
    });
  }

  get pid(): number | undefined {
    return this.process.pid;
  }

  get failedToStart(): boolean {
    return this.failure !== undefined;
  }

  /** The process's next message of this kind. Fails if the process ends first. */
  says(kind: Announcement["kind"]): Promise<Announcement> {
    return new Promise((resolve, reject) => {
      this.process.on("message", (message: ChildMessage) => message.kind === kind && resolve(message));
      this.ended.then(reject);
    });
  }

  async stop(): Promise<void> {
    this.process.kill("SIGTERM");
    const timer = setTimeout(() => this.process.kill("SIGKILL"), STOP_PATIENCE_MS);
    await this.ended;
    clearTimeout(timer);
  }
}
