/** Pairs of names for a position, with the longitude first, from the surest to the least sure. */
const PAIRS = [
  [/^ra$/, /^(?:dec?|decl|declination)$/],
  [/^rightascension$/, /^declination$/],
  [/^(?:lon|long|lng|longitude)$/, /^(?:lat|latitude)$/],
  [/^glon$/, /^glat$/],
  [/^alpha$/, /^delta$/],
  [/^x$/, /^y$/],
] as const;

/** What may stand before and after both names of a pair, as in `i:ra`, `_RAJ2000`, `RA_ICRS` and `decimalLongitude`. */
const AFFIXES =
  /^(\w+:|_|decimal_?|(?:coord|s)_)?(.*?)([_ ]?(?:[jb]?(?:2000|1950)|icrs|mean)?[_ ]?(?:deg|\(deg\)|\[deg\])?)$/;

/** The columns that by their names are a position, if some are. */
export function guessDimensions(names: readonly string[]): [string, string] | undefined {
  const parsed = names.map((name) => {
    const [, before = "", core = "", after = ""] = AFFIXES.exec(name.toLowerCase()) ?? [];
    return { name, core: core.replace(/[_ ]/g, ""), affixes: `${before}/${after}` };
  });
  // Plain names come before those with affixes.
  parsed.sort((a, b) => Number(a.affixes !== "/") - Number(b.affixes !== "/"));
  for (const [longitude, latitude] of PAIRS) {
    for (const first of parsed.filter(({ core }) => longitude.test(core))) {
      const second = parsed.find(({ core, affixes }) => latitude.test(core) && affixes === first.affixes);
      if (second) return [first.name, second.name];
    }
  }
  return undefined;
}
