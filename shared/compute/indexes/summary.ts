import type { KeyFilter } from "./key-filter.ts";
import type { Key } from "./sought.ts";

/**
 * What the coordinator knows of one column of one run: enough to rule the run out, and to guess how many rows a search
 * finds.
 */
export interface KeySummary {
  readonly rows: number;
  readonly nulls: number;
  readonly distinct: number;
  /** The least key, the greatest, and others at equal counts of rows between them, each as `markOf` gives it. */
  readonly marks: readonly Key[];
  readonly filter?: KeyFilter;
  /** What the index of the run takes on its node. */
  readonly bytes: number;
}

const MARK_CHARACTERS = 64;

/** A key, cut short if it is a long text. Keys that are in order have their marks in order. */
export function markOf(key: Key): Key {
  if (typeof key !== "string" || key.length <= MARK_CHARACTERS) return key;
  return [...key.slice(0, 2 * MARK_CHARACTERS)].slice(0, MARK_CHARACTERS).join("");
}
