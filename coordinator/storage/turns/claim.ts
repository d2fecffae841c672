import { foldName } from "../../../shared/data/schema.ts";
import type { Catalog } from "../../catalog/index.ts";

/** The arrays and views that some work names, which need not exist. */
export type Names = readonly string[] | "all";

/**
 * What some work may touch: the names that it gives, and all that views tie to them. If the view `near` joins `a` with
 * `b`, a batch to `a` claims all three, as it reads `b` and changes `near`.
 */
export class Claim {
  static readonly ALL = new Claim();

  /** The `names` are folded, and absent in a claim on all. */
  private constructor(readonly names?: ReadonlySet<string>) {}

  /** A function from names to claims, which holds until the catalog next changes. */
  static makerFor(catalog: Catalog): (names: Names) => Claim {
    const tied = tiedNamesIn(catalog);
    return (names) =>
      names === "all"
        ? Claim.ALL
        : new Claim(new Set([...catalog.namesUnder(names)].flatMap((name) => tied.get(name) ?? name)));
  }

  has(name: string): boolean {
    return this.names?.has(foldName(name)) ?? true;
  }

  /** A claim on all overlaps even one on nothing, so that it runs alone. */
  overlaps({ names: others }: Claim): boolean {
    return !this.names || !others || [...this.names].some((name) => others.has(name));
  }
}

/** For each view, and each array that one reads: the names that are tied to it, with its own. */
function tiedNamesIn({ arrays, views }: Catalog): Map<string, string[]> {
  const tied = new Map<string, string[]>();
  const groupOf = (name: string): string[] => tied.get(name) ?? [name];
  for (const view of views.values()) {
    for (const { id } of view.reads) {
      const read = (arrays.get(id) ?? views.get(id))?.name ?? view.name;
      const [larger, smaller] = [read, view.name]
        .map((name) => groupOf(foldName(name)))
        .sort((a, b) => b.length - a.length);
      if (larger[0] === smaller[0]) continue;
      larger.push(...smaller);
      for (const name of [larger[0], ...smaller]) tied.set(name, larger);
    }
  }
  return tied;
}
