import { dirname, relative, resolve, sep } from "node:path";
import type { Format, ReadOptions } from "../formats/common/format.ts";
import { Input, type InputOptions } from "../formats/common/input.ts";
import { formatOf, showsFormat } from "../formats/registry.ts";
import { ArrayViewError, fail, messageOf } from "../shared/base/errors.ts";
import type { SourceBlock } from "../shared/data/source.ts";
import { withPartitions } from "./partitions.ts";

export const STDIN = "-";

export interface FileOptions extends ReadOptions, InputOptions {
  /** The folder that was named, if the file was found in one. */
  readonly folder?: string;
  /** Gives no blocks unless the format `hasOneSchema`. */
  readonly needsOneSchema?: boolean;
}

/** The rows of a file in any format that we read. Every failure names the file. */
export async function* readFile(path: string, options: FileOptions): AsyncGenerator<SourceBlock> {
  const file = path === STDIN ? "stdin" : path;
  const input = new Input(path === STDIN ? undefined : path, options);
  let format: Format | undefined;
  try {
    const { head, bytes } = await input.start(showsFormat);
    format = formatOf(path, head);
    if ("advice" in format) fail("bad_input", `${file} is ${format.name}, which cannot be loaded: ${format.advice}`);
    if (options.needsOneSchema && !format.hasOneSchema) return;
    const blocks =
      "read" in format
        ? format.read(bytes, { ...options, file })
        : format.readIndexed(await input.atRandom(bytes), { ...options, file });
    const below = options.folder === undefined ? "" : relative(options.folder, dirname(path));
    const folders = (format.isPartitioned ? dirname(resolve(path)) : below).split(sep);
    for await (const block of blocks) yield withPartitions({ typing: format.typing, ...block, file }, folders);
    input.finish();
  } catch (error) {
    const message = messageOf(error);
    // Libraries throw any kind of error on a damaged file.
    if (!(error instanceof ArrayViewError))
      fail("bad_input", `cannot read ${file}${format ? ` as ${format.name}` : ""}: ${message}`);
    const isNamed = [" ", ",", ":"].some((next) => message.startsWith(file + next));
    fail(error.code, isNamed ? message : `${file}: ${message}`);
  } finally {
    await input.close();
  }
}
