import { groupBy } from "../../shared/base/collections.ts";
import { foldName } from "../../shared/data/schema.ts";
import type { Unreadable } from "../../shared/data/source.ts";
import { listed } from "../../shared/data/values/display.ts";

export interface SkippedColumn {
  readonly name: string;
  /** Reads on from "the column is skipped:". */
  readonly why: string;
}

export function unstorable({ name, type, obstacle }: Unreadable): SkippedColumn {
  return { name, why: obstacle ?? `its type, ${type}, cannot be stored` };
}

export function skippedNotice(columns: readonly SkippedColumn[]): string {
  if (columns.length === 1) return `the column ${columns[0].name} is skipped: ${columns[0].why}`;
  const groups = [...groupBy(columns, ({ why }) => why)].map(
    ([why, alike]) => `${listed(alike.map(({ name }) => name))} (${why})`,
  );
  return `${columns.length} columns are skipped: ${listed(groups)}`;
}

/**
 * Gives notice of each skipped column once, however many passes, files and blocks meet it. Columns that are added
 * together share a notice.
 */
export class SkippedColumns {
  private readonly told = new Set<string>();

  constructor(private readonly onNotice?: (notice: string) => void) {}

  add(columns: readonly SkippedColumn[]): void {
    const news = columns.filter(({ name }) => !this.told.has(foldName(name)));
    for (const { name } of news) this.told.add(foldName(name));
    if (news.length > 0) this.onNotice?.(skippedNotice(news));
  }
}
