export function quoteName(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

/** Always a double, however whole or large. */
export function literal(value: number): string {
  return `(${value.toExponential()})`;
}

export function between(term: string, [low, high]: readonly [number, number]): string {
  return `${term} BETWEEN ${literal(low)} AND ${literal(high)}`;
}

/** Leaves out NULL, NaN and the infinities, and what is so large that a difference would overflow. */
export function isOrdinary(term: string): string {
  return between(term, [-1e300, 1e300]);
}

/** The statements of a script, with comments, quoted text and lists of dimensions blanked out. */
export function outlinesOf(script: string): string[] {
  const bare = script.replace(/'[^']*'|"[^"]*"|--[^\n]*|\/\*[\s\S]*?\*\//g, (found) =>
    /^['"]/.test(found) ? "?" : " ",
  );
  return bare
    .replace(/\[[^[\]]*\]/g, "?")
    .split(";")
    .flatMap((statement) => statement.trim() || []);
}
