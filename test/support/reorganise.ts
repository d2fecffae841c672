const LENGTHS = { int64: ["1", "3", "8", "1000"], double: ["0.3", "2.5", "1000"], timestamp: ["1 hour", "3 days"] };

/** Gives an array a grid or a layout at random. No answer may depend on it. */
export async function reorganise(dice, cluster, array) {
  const described = await cluster.rows(`DESCRIBE ${array}`);
  const lengths = described.flatMap(([, type, role]) =>
    role === "dimension" ? dice.pick(["*", ...LENGTHS[type]]) : [],
  );
  const [first, second = first] = dice.shuffled(described).map(([name]) => `"${name}"`);
  const layouts = [
    `SORTED BY (${first})`,
    first === second ? "POSITION" : `ZORDER (${first}, ${second})`,
    "QDTREE",
    "AUTO",
  ];
  const change = dice.chance(0.5)
    ? `RECHUNK ${dice.chance(0.2) ? "AUTO" : `(${lengths})`}`
    : `SET LAYOUT ${dice.pick(layouts)}`;
  await cluster.sql(`ALTER ARRAY ${array} ${change}`).catch((error) => {
    if (!/a second copy|a Qd-tree is built/.test(error.message)) throw error;
  });
}
