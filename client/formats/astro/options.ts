import { fail } from "../../../shared/errors.ts";
import type { DelimitedOptions } from "../../../shared/formats/delimited.ts";

export interface AstroOptions extends DelimitedOptions {
  /** Which of a file's tables to read, by name or number. The default is the first. */
  readonly table?: string;
  /** Hears what the user should know of a file that does load. Without it, that is a warning of the process. */
  readonly onNotice?: (notice: string) => void;
}

export function sourceOf({ file }: AstroOptions): string {
  return file ?? "the body";
}

/** `place` is within the file, such as `line 7`. */
export function refuse(options: AstroOptions, place: string, why: string): never {
  return fail("bad_input", `${sourceOf(options)}, ${place}: ${why}`);
}

export function notify(options: AstroOptions, notice: string): void {
  (options.onNotice ?? process.emitWarning)(`${sourceOf(options)}: ${notice}`);
}

/** A piece of a file, fit for a message. */
export function quoted(text: string, longest = 60): string {
  return JSON.stringify(text.length > longest ? `${text.slice(0, longest)}…` : text);
}
