import { readFile } from "node:fs/promises";
import { fail, messageOf } from "../shared/base/errors.ts";

/** The text of the file that an option names. */
export function readOptionFile(option: string, path: string): Promise<string> {
  return readFile(path, "utf8").catch((error) =>
    fail("bad_input", `cannot read ${option} ${path}: ${messageOf(error)}`),
  );
}
