import { readdir, realpath, stat } from "node:fs/promises";
import { join } from "node:path";
import { byName } from "../shared/base/collections.ts";
import { fail, messageOf } from "../shared/base/errors.ts";
import { listed } from "../shared/data/values/display.ts";
import { STDIN } from "./files.ts";

export interface FoundFile {
  readonly path: string;
  /** The folder that was named, if the file was found in one. */
  readonly folder?: string;
}

/** What Spark, Hadoop, Dask and a data set's authors leave beside a table's files, and what desktops leave anywhere. */
const NO_DATA =
  /^(?:\.|_(?:SUCCESS|(?:common_)?metadata|(?:started|committed)_\d+)$|(?:Thumbs\.db|desktop\.ini|(?:README|LICEN[CS]E)(?:\.(?:md|txt|rst))?)$)/;

/** The names that downloads, copies and editors give to a file that they have not finished. */
const TEMPORARY =
  /\.(?:te?mp|part|partial|filepart|crdownload|download|incomplete|swp|lock)(?:$|[.\d_-])|~$|^~|^#.*#$/i;
/** Exceptions to `TEMPORARY`: `gaia.part1.csv` and `sensor.temp.csv` are whole files. */
const PART_OF_NAME = /\.(?:part[_-]?\d+|temp)(?=\.[a-z])/gi;

interface LeftOut {
  readonly subfolders: string[];
  readonly unfinished: string[];
}

/** `paths`, with the files of each folder and its subfolders in its place, in the order of their names. */
export async function filesBelow(paths: readonly string[], onNotice?: (notice: string) => void): Promise<FoundFile[]> {
  const files: FoundFile[] = [];
  for (const path of paths) {
    const isFolder = path !== STDIN && (await stat(path).catch(() => undefined))?.isDirectory();
    const found = isFolder ? await walk(path, onNotice) : [path];
    if (found.length === 0) fail("bad_input", `the folder ${path} holds no file to load`);
    for (const each of found) files.push({ path: each, folder: isFolder ? path : undefined });
  }
  return files;
}

async function walk(root: string, onNotice?: (notice: string) => void): Promise<string[]> {
  const files: string[] = [];
  const unfinished: string[] = [];
  // Links may lead to a file or a folder twice, or in a circle.
  const seen = new Set<string>();
  async function visit(path: string): Promise<void> {
    const [real, found] = await Promise.all([realpath(path), stat(path)]);
    if (seen.has(real)) return;
    seen.add(real);
    if (found.isFile() && found.size > 0) files.push(path);
    if (!found.isDirectory()) return;
    const names = (await readdir(path)).sort(byName);
    requirePlainTable(path, names);
    for (const name of names.filter((each) => !NO_DATA.test(each))) {
      if (isUnfinished(name)) unfinished.push(join(path, name));
      else await visit(join(path, name));
    }
  }
  await visit(root).catch((error) => {
    if (!(error instanceof Error && "syscall" in error)) throw error;
    fail("bad_input", `cannot read ${root}: ${messageOf(error)}`);
  });
  tellLeftOut({ subfolders: [], unfinished }, onNotice);
  return files;
}

/**
 * The files of a folder and of its `name=value` subfolders, in order. Any other subfolder may hold files that were put
 * aside.
 */
export async function filesToStream(root: string): Promise<LeftOut & { paths: string[] }> {
  const found = { paths: [] as string[], subfolders: [] as string[], unfinished: [] as string[] };
  async function visit(folder: string): Promise<void> {
    const entries = await readdir(folder, { withFileTypes: true }).catch((error) =>
      folder !== root && error.code === "ENOENT" ? [] : fail("bad_input", `cannot read ${folder}: ${messageOf(error)}`),
    );
    const names = entries.map(({ name }) => name);
    requirePlainTable(folder, names);
    for (const entry of entries.filter(({ name }) => !NO_DATA.test(name)).sort((a, b) => byName(a.name, b.name))) {
      const path = join(folder, entry.name);
      if (isUnfinished(entry.name)) found.unfinished.push(path);
      else if (!entry.isDirectory()) found.paths.push(path);
      else if (entry.name.includes("=")) await visit(path);
      else found.subfolders.push(path);
    }
  }
  await visit(root);
  return found;
}

export function tellLeftOut({ subfolders, unfinished }: LeftOut, onNotice?: (notice: string) => void): void {
  if (unfinished.length > 0) onNotice?.(`left out, as they are named like unfinished files: ${listed(unfinished)}`);
  if (subfolders.length > 0)
    onNotice?.(`left out, as stream enters only subfolders named like name=value: ${listed(subfolders)}`);
}

function isUnfinished(name: string): boolean {
  return name === "_temporary" || (TEMPORARY.test(name.replace(PART_OF_NAME, "")) && !name.includes("="));
}

function requirePlainTable(folder: string, names: readonly string[]): void {
  if (names.includes("_delta_log") || names.includes(".hoodie"))
    fail(
      "bad_input",
      `${folder} is a Delta or Hudi table, whose files also hold deleted rows; export it as plain Parquet`,
    );
}
