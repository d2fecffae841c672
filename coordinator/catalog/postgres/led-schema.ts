import { RecordFile } from "../../../shared/base/files/record-file.ts";
import type { Disk } from "../../../shared/base/runtime/disk.ts";
import { CATALOG_FILE } from "../file-log.ts";
import type { Schema } from "./schema.ts";

/** What a coordinator's folder says of the PostgreSQL catalog that it last led. */
export interface LedSchema {
  is(schema: Schema): boolean;
  set(schema: Schema): Promise<void>;
}

const FILE_NAME = "schema";
const NEXT_FILE_NAME = "schema-next";

export async function ledSchemaOf(disk: Disk): Promise<LedSchema> {
  const files = await disk.list();
  const led = files.includes(FILE_NAME) ? await RecordFile.readJson<Schema>(disk, FILE_NAME) : undefined;
  // A folder of format 4 does not name the schema. It has led one if it recorded more events than the lines of its log.
  const hasLedAny = !files.includes(CATALOG_FILE) && files.some((name) => /^events\d+-(?!log-)/.test(name));
  return {
    is: ({ database, name }) => (led ? led.database === database && led.name === name : hasLedAny),
    async set({ database, name }) {
      if (led?.database === database && led.name === name) return;
      await RecordFile.write(disk, NEXT_FILE_NAME, [Buffer.from(JSON.stringify({ database, name }))]);
      await disk.rename(NEXT_FILE_NAME, FILE_NAME);
    },
  };
}
