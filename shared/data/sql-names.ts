/** How a name is written in a statement. */

export const KEYWORDS =
  `add all alter analyze and any array arrays as asc between by cascade case cast column conflict create
  cross delete desc describe distinct do drop duplicates else end except exists explain false filter from full group having if
  ilike in index inner insert intersect interval into is join key layout left like limit maintenance materialized nearest
  not nothing null nulls of offset on or order over partition primary qualify rename replace right rule select set shape show
  similarity table then true truncate union update using values version view views when where window with`.split(/\s+/);

/** A name as SQL takes it, whatever its characters. */
export function quoteName(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

/** In quotes only if it needs them, for text that the user reads. */
export function sqlName(name: string): string {
  return /^[a-z_]\w*$/i.test(name) && !KEYWORDS.includes(name.toLowerCase()) ? name : quoteName(name);
}
