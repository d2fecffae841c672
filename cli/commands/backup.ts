import { checkBackup, restoreBackup, saveBackup } from "../../client/backup.ts";
import type { BackupSummary } from "../../formats/backup/entries.ts";
import type { Target } from "../options.ts";
import { withExistingSession, withSession } from "../target.ts";
import { counted, note, print } from "../terminal.ts";

export function backup(folder: string, target: Target): Promise<void> {
  return withExistingSession(target, async (session) => {
    const saved = await saveBackup(session, folder);
    print(`saved version ${saved.version} in ${folder}: ${contentsOf(saved)}`);
  });
}

export async function restore(folder: string, target: Target): Promise<void> {
  // The backup is checked first, so that no cluster is started for one that is damaged.
  const saved = await checkBackup(folder);
  note(`the backup of version ${saved.version} is sound; restoring it`);
  await withSession(target, async (session) => {
    const restored = await restoreBackup(session, folder);
    print(`restored as version ${restored.version}: ${contentsOf(restored)}`);
  });
}

function contentsOf({ arrays, views, rows }: BackupSummary): string {
  return `${counted(arrays, "array")}, ${counted(rows, "row")}, ${counted(views, "view")}`;
}
