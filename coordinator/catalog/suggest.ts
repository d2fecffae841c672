import { foldName } from "../../shared/data/schema.ts";

/** "; did you mean x?" for the nearest of `names`, or nothing if none is near. */
export function suggestion(written: string, names: Iterable<string>): string {
  const given = foldName(written).slice(0, 64);
  let best: string | undefined;
  let least = Math.floor(given.length / 3) + 1;
  for (const name of names) {
    const distance = editDistance(given, foldName(name));
    if (distance < least) [best, least] = [name, distance];
  }
  return best === undefined ? "" : `; did you mean ${best}?`;
}

/** The message for a name that is not among `names`. It suggests the nearest, or else lists them all. */
export function noSuch(what: string, written: string, names: readonly string[]): string {
  return `there is no ${what} ${written}${suggestion(written, names) || `; there are ${names.join(", ")}`}`;
}

/** Insertions, deletions, replacements and swaps of neighbours. */
function editDistance(a: string, b: string): number {
  const rows = [Array.from({ length: b.length + 1 }, (_, j) => j)];
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    for (let j = 1; j <= b.length; j++) {
      const swapped =
        i > 1 && j > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1] ? rows[i - 2][j - 2] + 1 : Infinity;
      row.push(
        Math.min(rows[i - 1][j] + 1, row[j - 1] + 1, rows[i - 1][j - 1] + Number(a[i - 1] !== b[j - 1]), swapped),
      );
    }
    rows.push(row);
  }
  return rows[a.length][b.length];
}
