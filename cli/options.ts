import { readFile } from "node:fs/promises";
import { type Command, InvalidArgumentError, Option } from "commander";
import { fail, messageOf } from "../shared/base/errors.ts";
import { parseInterval } from "../shared/data/values/intervals.ts";
import { sizeInBytes } from "../shared/wire/protocol/memory.ts";

export const DEFAULT_FOLDER = "./arrayview-data";

export function wholeNumber(least: number, most = Number.MAX_SAFE_INTEGER): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(
      `It must be a whole number from ${least}${most < Number.MAX_SAFE_INTEGER ? ` to ${most}` : " up"}.`,
    );
  };
}

const LONGEST_DURATION_MS = 24 * 3_600_000;

/** Parses a duration into milliseconds. A number without a unit counts seconds. */
export function durationMs(text: string): number {
  const ms = Number(parseInterval(/^[\d.]+$/.test(text) ? `${text}s` : text)) / 1000;
  if (ms >= 0 && ms <= LONGEST_DURATION_MS) return ms;
  throw new InvalidArgumentError("It must be a time such as 500ms, 10s or 2min, and at most 24h.");
}

export function twoNames(text: string): [string, string] {
  const [first, second, ...more] = text.split(",").map((name) => name.trim());
  if (first && second && more.length === 0) return [first, second];
  throw new InvalidArgumentError("It must be two names with a comma between them.");
}

/** Node.js itself takes a third of this, before the node holds any data. */
const LEAST_MEMORY_MB = 256;

export function bytesIn(size: string): number {
  const bytes = sizeInBytes(size);
  if (Number.isNaN(bytes)) throw new InvalidArgumentError("It must be a size such as 512MB or 4GB.");
  if (bytes < LEAST_MEMORY_MB * 2 ** 20) throw new InvalidArgumentError(`A node needs at least ${LEAST_MEMORY_MB}MB.`);
  return bytes;
}

export function memoryOption(): Option {
  return new Option("--memory <size>", "the most memory that each process takes; a coordinator has at least 1GB")
    .default("2GB")
    .argParser((size) => {
      bytesIn(size);
      return size;
    });
}

export function portOption(): Option {
  return new Option("--port <port>", "the HTTP port; 0 picks a free one")
    .default(7070)
    .argParser(wholeNumber(0, 65_535));
}

/** The text of the file that an option names. */
export function readOptionFile(option: string, path: string): Promise<string> {
  return readFile(path, "utf8").catch((error) =>
    fail("bad_input", `cannot read ${option} ${path}: ${messageOf(error)}`),
  );
}

/** How a client command finds its cluster. */
export interface Target {
  readonly url?: string;
  readonly dir?: string;
  readonly token?: string;
  readonly tokenFile?: string;
  readonly ca?: string;
  readonly client?: string;
}

export function withTarget(command: Command, whenDown = "a cluster is started on it if none runs there"): Command {
  return command
    .addOption(new Option("--url <url>", "a running cluster (or set ARRAYVIEW_URL)").conflicts("dir"))
    .option("--dir <folder>", `a data folder; ${whenDown} (default: ${DEFAULT_FOLDER})`)
    .option("--token <token>", "the cluster's token; it shows in ps for a moment, so prefer ARRAYVIEW_TOKEN or a file")
    .addOption(new Option("--token-file <file>", "read the token from a file").conflicts("token"))
    .addOption(new Option("--ca <file>", "for https, trust this PEM certificate alone").env("ARRAYVIEW_CA"))
    .addOption(new Option("--client <name>", "the name that the work is charged to").env("ARRAYVIEW_CLIENT"));
}
