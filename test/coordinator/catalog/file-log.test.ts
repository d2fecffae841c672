import { expect, test } from "vitest";
import { CATALOG_FILE, fileLog } from "../../../coordinator/catalog/index.ts";
import { MemoryDisk } from "../../support/memory-disk.ts";

test.each([
  ["a record's header", 18],
  ["a commit", 40],
])("a catalog with damage in %s is refused, and its file is closed", async (_, offset) => {
  const disk = new MemoryDisk();
  const open = () => fileLog(disk.mount())(() => {});
  const log = await open();
  for (const version of [1, 2]) await log.append({ version, idFloor: version, changes: [] });
  await log.close();
  disk.files.get(CATALOG_FILE).bytes[offset] ^= 1;
  await expect(open()).rejects.toMatchObject({ code: "corrupt" });
  expect(disk.openFiles).toBe(0);
});
