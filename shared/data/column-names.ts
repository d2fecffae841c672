/**
 * Which of a source's columns each of an array's takes.
 *
 * Letter case does not count in an array's names, but catalogues do have both `b`, a latitude, and `B`, a magnitude.
 * `--create` calls the second of those `B_2`, and a later file's `B` finds its way there too.
 */

import { groupBy } from "../base/collections.ts";
import { foldName } from "./schema.ts";
import type { Field } from "./types.ts";

type Named = Pick<Field, "name">;

const NUMBERED = /^(.+)_(?:[2-9]|[1-9]\d)$/s;

/** For each of `targets`, the places in `given` that it could take. If there are several, nothing tells them apart. */
export function matchNames(targets: readonly Named[], given: readonly Named[]): number[][] {
  const byFolded = groupBy(given.keys(), (place) => foldName(given[place].name));
  const alike = (name: string): number[] => byFolded.get(foldName(name)) ?? [];
  const exactly = (name: string): number[] => alike(name).filter((place) => given[place].name === name);
  const spellings = new Map(targets.map(({ name }) => [foldName(name), name]));
  const twins = targets.map(({ name }) => {
    const [, stem] = NUMBERED.exec(name) ?? [];
    const isTwin = stem && alike(name).length === 0 && (spellings.get(foldName(stem)) ?? stem) !== stem;
    return isTwin ? exactly(stem) : [];
  });
  const taken = new Set(twins.flat());
  return targets.map(({ name }, target) => {
    if (twins[target].length > 0) return twins[target];
    const exact = exactly(name);
    return exact.length > 0 ? exact : alike(name).filter((place) => !taken.has(place));
  });
}

/** The name for a column whose own is taken, but for its letter case. */
export function numberedName(name: string, isTaken: (name: string) => boolean): string {
  for (let n = 2; ; n++) if (!isTaken(`${name}_${n}`)) return `${name}_${n}`;
}

/** A second `id` becomes `id_2`, for the formats whose readers find columns by name. */
export function withUniqueNames(fields: readonly Field[]): Field[] {
  const taken = new Set<string>();
  return fields.map(({ name, type }) => {
    const isTaken = (numbered: string): boolean => taken.has(numbered) || fields.some((own) => own.name === numbered);
    const unique = taken.has(name) ? numberedName(name, isTaken) : name;
    taken.add(unique);
    return { name: unique, type };
  });
}
