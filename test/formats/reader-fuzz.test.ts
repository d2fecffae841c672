/** Each seed gives each reader 1,000 mutated inputs. `npm run fuzz` runs 1,000 seeds, and `SEEDS=17` replays one. */
import { afterAll, describe, expect, test } from "vitest";
import { inMemory } from "../../formats/common/random-access.ts";
import { formatOf } from "../../formats/registry.ts";
import { ArrayViewError, fail } from "../../shared/base/errors.ts";
import { READERS } from "../fuzz/files.ts";
import { inParts, mutated, outcomeOf, seeds } from "../fuzz/support.ts";
import { startWatchdog } from "../fuzz/watchdog.ts";
import { Dice } from "../support/dice.ts";

const watchdog = startWatchdog();
afterAll(watchdog.stop);

function isWhole({ kind, codes, texts, values, low, nulls }, length) {
  if (![codes ?? values, low, nulls].every((part) => !part || part.length === length)) return false;
  if (kind === "number") return true;
  const { bytes, offsets } = texts;
  return codes.every(
    (code) => offsets[code] >= 0 && offsets[code] <= offsets[code + 1] && offsets[code + 1] <= bytes.length,
  );
}

/** As `readFile` does, it takes whatever a library throws on a damaged file for a refusal. */
async function* blocksOf(file, bytes, dice) {
  const format = formatOf(file, bytes.subarray(0, 1024));
  const options = { file, expected: [], onNotice: () => undefined };
  if (format.advice) return;
  if (format.read) return yield* format.read(inParts(bytes, dice), options);
  try {
    yield* format.readIndexed(inMemory(bytes), options);
  } catch (error) {
    if (error instanceof ArrayViewError) throw error;
    fail("bad_input", String(error));
  }
}

async function rowsIn(blocks) {
  let rows = 0;
  for await (const { fields, table } of blocks) {
    if (fields.length !== table.columns.length || !table.columns.every((column) => isWhole(column, table.length)))
      throw new Error("a block lacks values");
    rows += table.length;
  }
  return rows;
}

describe.each(Object.entries(READERS))("the %s reader", (name, { file, makers }) => {
  test.each(seeds(1))("reads or refuses 1,000 mutated inputs (seed %i)", async (seed) => {
    const dice = new Dice(seed);
    let read = 0;
    for (let n = 0; n < 1000; n++) {
      const made = dice.pick(makers)(dice);
      const bytes = dice.chance(0.3) ? mutated(made, dice) : made;
      const place = `${name}, seed ${seed}, input ${n}`;
      watchdog.begin(place);
      const input = `${place}: ${bytes.toString("latin1", 0, 1500)}`;
      const { value, error } = await outcomeOf(input, () => rowsIn(blocksOf(file, bytes, dice)));
      if (/memory access out of bounds|unreachable/.test(error?.message))
        throw new Error(`a kernel trapped on ${input}`);
      if (value > 0) read++;
    }
    // Inputs that were all refused at once, or all sound, would try little.
    expect(read).toBeGreaterThan(50);
    expect(read).toBeLessThan(950);
  });
});
