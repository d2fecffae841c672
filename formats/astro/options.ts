import { fail } from "../../shared/base/errors.ts";
import { type ReadOptions, sourceOf } from "../common/format.ts";

/** `place` is within the file, such as `line 7`. */
export function refuse(options: ReadOptions, place: string, why: string): never {
  return fail("bad_input", `${sourceOf(options)}, ${place}: ${why}`);
}

export function notify(options: ReadOptions, notice: string): void {
  (options.onNotice ?? process.emitWarning)(`${sourceOf(options)}: ${notice}`);
}

/** A piece of a file, fit for a message. */
export function quoted(text: string, longest = 60): string {
  return JSON.stringify(text.length > longest ? `${text.slice(0, longest)}…` : text);
}
