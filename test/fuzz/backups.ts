import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { restore } from "../../coordinator/ingest/backup/restore.ts";
import { BackupWriter, readBackup } from "../../formats/backup/records.ts";
import { TestCluster } from "../support/cluster.ts";
import { Dice } from "../support/dice.ts";
import { inParts, mutated, outcomeOf, seeds, withOnePart } from "./support.ts";

const BACKUP = readFileSync(new URL("../backups/format-1/arrayview.backup", import.meta.url));
const WRONG = [
  null,
  -1,
  0,
  1,
  0.5,
  1e308,
  -1e308,
  5e-324,
  2 ** 53,
  "",
  "A",
  "string",
  "timestamp",
  "interval",
  true,
  [],
  {},
];

async function entriesOf(bytes, dice) {
  const entries = [];
  for await (const entry of readBackup(inParts(bytes, dice), "saved", "corrupt")) entries.push(entry);
  return entries;
}

test.each(seeds(2))("each of 200 damaged backups is refused by name (seed %i)", async (seed) => {
  const dice = new Dice(seed);
  for (let i = 0; i < 200; i++) {
    const bytes = mutated(BACKUP, dice);
    if (bytes.equals(BACKUP)) continue;
    await expect(entriesOf(bytes, dice)).rejects.toMatchObject({
      code: "corrupt",
      message: expect.stringMatching(/^saved /),
    });
  }
});

test.each(seeds(3))(
  "10 backups with right checksums around wrong content restore whole, or not at all (seed %i)",
  async (seed) => {
    const dice = new Dice(seed);
    for (let i = 0; i < 10; i++) {
      const entries = await entriesOf(BACKUP, dice);
      const at = dice.int(0, entries.length - 1);
      const entry = entries[at];
      const wrong = entry.arrow
        ? { arrow: mutated(entry.arrow, dice) }
        : withOnePart(entry, dice, () => dice.pick(WRONG));
      entries.splice(at, 1, ...dice.pick([[wrong], [wrong], [wrong], [wrong], [], [dice.pick(entries), entry]]));
      const writer = new BackupWriter();
      const records = entries.map((each) => (each?.arrow ? writer.rows(each.arrow) : writer.entry(each)));
      const bytes = Buffer.concat([writer.header(), ...records]);
      const cluster = await TestCluster.start({ nodes: 1 });
      const input = `entry ${at}, perhaps as ${JSON.stringify(wrong)}`;
      const { value } = await outcomeOf(input, () =>
        restore(cluster.coordinator.database, readBackup(inParts(bytes, dice), "the body", "bad_input")),
      );
      expect(await cluster.rows("SHOW ARRAYS"), input).toHaveLength(value?.arrays ?? 0);
      const { value: differences = 0 } = await outcomeOf(input, () => cluster.differences());
      expect([differences, cluster.errors], input).toEqual([0, []]);
      await cluster.crash();
    }
  },
);
