/** Whatever it is given, a reader answers or refuses. `SEEDS=1-100 npx vitest run test/formats/astro/fuzz` runs more. */
import { describe, expect, test } from "vitest";
import { ASTRO_MAKERS } from "../../fuzz/astro-files.ts";
import { mutated, outcomeOf, seeds } from "../../fuzz/support.ts";
import { TestCluster } from "../../support/cluster.ts";
import { Dice } from "../../support/dice.ts";
import { ecsv, formatNamed, partsOf, read, tableData, voTable } from "./support.ts";

describe.each(Object.entries(ASTRO_MAKERS))("%s", (format, makers) => {
  test("the sound files are read", async () => {
    for (const make of makers) expect(await read(format, make())).toMatchObject({ rows: 2, problems: [], notices: [] });
  });

  test.each(seeds(2))(
    "300 mutated files are loaded or refused, however they are cut into parts (seed %i)",
    async (seed) => {
      const dice = new Dice(seed);
      const cluster = await TestCluster.start({ nodes: 1 });
      await cluster.sql("CREATE ARRAY A <s:string, d:double, b:bool> [i=*,*] DUPLICATES");
      let rows = 0;
      for (let n = 0; n < 300; n++) {
        const made = dice.pick(makers)(dice);
        const bytes = dice.chance(0.3) ? mutated(made, dice) : made;
        const input = bytes.toString("latin1").replace(/ {9,}|\0{9,}/g, "…");
        const outcomeIn = async (size) => {
          const { value, error } = await outcomeOf(input, () => read(format, bytes, { size }));
          if (error) expect(error.message, input).toMatch(/^f[ ,:]/);
          return value && { ...value, blocks: 0 };
        };
        const whole = await outcomeIn(65_536);
        expect(await outcomeIn(dice.pick([7, 61, 1000])), input).toEqual(whole);
        if (!whole || dice.chance(0.7)) continue;
        const blocks = formatNamed(format).read(partsOf(bytes), { expected: [], onNotice: () => undefined });
        const { value } = await outcomeOf(input, () => cluster.coordinator.batch("A", blocks, { onError: "skip" }));
        if (value) expect(value.rows + value.rejected, input).toBe(whole.rows);
        rows += value?.rows ?? 0;
      }
      expect([(await cluster.rows("SELECT * FROM A")).length, cluster.errors]).toEqual([rows, []]);
    },
  );
});

test.each(['"', '"" ', " ", "-", "- ", "1", "|", "#", "\n", "=", "<TD/>"])(
  "a long run of %j is read in one pass",
  async (part) => {
    const run = part.repeat(200_000);
    const files = [
      ["ECSV", ecsv({ d: "float64" }, `d\n1${run}x\n`)],
      ["ECSV", `${run}x\n`],
      ["IPAC", `|${run}x|\n|${run}|\n ${run}x\n`],
      ["VOTable", voTable({ d: "double" }, tableData([`${run}x`]))],
      ["VOTable", voTable({ d: "double" }, `<BINARY><STREAM encoding="base64">${run}x</STREAM></BINARY>`)],
    ];
    for (const [format, file] of files) {
      const { value, error } = await outcomeOf(file, () => read(format, file));
      expect(error ?? value.problems[0], format).toBeDefined();
    }
  },
);
