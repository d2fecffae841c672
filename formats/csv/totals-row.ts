const LABEL = /^(grand total|totals?|sum|summe|gesamt):?$/i;
const FIGURE = /^[-+]?[\d.,' ]*\d$/;

/**
 * Where the last of `rows` is, if it looks like a spreadsheet's row of totals: a label that no row before it has, and
 * then only figures. A filling station may be called Total too, so the caller must ask rather than skip.
 */
export function totalsRowIn(rows: readonly (readonly string[])[]): number | undefined {
  const filledIn = (row: readonly string[]): string[] => row.map((field) => field.trim()).filter(Boolean);
  const last = rows.findLastIndex((row) => filledIn(row).length > 0);
  if (last < 1) return undefined;
  const [label, ...figures] = filledIn(rows[last]);
  if (!LABEL.test(label) || !figures.every((figure) => FIGURE.test(figure))) return undefined;
  return rows.findIndex((row) => filledIn(row)[0] === label) === last ? last : undefined;
}
