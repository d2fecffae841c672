import { readdir, realpath, stat } from "node:fs/promises";
import { join } from "node:path";
import { byName } from "../shared/collections.ts";
import { fail, messageOf } from "../shared/errors.ts";
import { listed } from "../shared/values/display.ts";
import { STDIN } from "./files.ts";
import { TEMPORARY } from "./folder.ts";

export interface FoundFile {
  readonly path: string;
  /** The folder that was named, if the file was found in one. */
  readonly folder?: string;
}

/** What Spark, Hadoop and Dask leave beside a table's files, and what desktops leave anywhere. */
const NO_DATA = /^(?:\.|_(?:SUCCESS|(?:common_)?metadata|(?:started|committed)_\d+)$|(?:Thumbs\.db|desktop\.ini)$)/;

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
    if (names.includes("_delta_log") || names.includes(".hoodie"))
      fail(
        "bad_input",
        `${path} is a Delta or Hudi table, whose files also hold deleted rows; export it as plain Parquet`,
      );
    for (const name of names.filter((each) => !NO_DATA.test(each))) {
      if (name === "_temporary" || (TEMPORARY.test(name) && !name.includes("="))) unfinished.push(join(path, name));
      else await visit(join(path, name));
    }
  }
  await visit(root).catch((error) => {
    if (!(error instanceof Error && "syscall" in error)) throw error;
    fail("bad_input", `cannot read ${root}: ${messageOf(error)}`);
  });
  if (unfinished.length > 0) onNotice?.(`left out, as they are named like unfinished files: ${listed(unfinished)}`);
  return files;
}
