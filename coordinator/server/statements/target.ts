import type { BatchMode } from "../../../shared/wire/protocol/api.ts";
import { arrayPlan, type Binding, type Insert, refuseRepeats, Scope } from "../../sql/index.ts";

/** How SQL writes numbers and dates. */
export const SPELLING = { decimal: ".", dates: "year-first" } as const;

/** What an `INSERT` fills. `expected` begins the message for a row of another width. */
export interface Target {
  readonly mode: BatchMode;
  readonly names: readonly string[];
  readonly expected: string;
}

export function targetOf({ array, columns, replace }: Insert, { sql, catalog }: Binding): Target {
  const scope = new Scope(sql);
  scope.add(array, arrayPlan(catalog.writable(array.text)));
  refuseRepeats(columns ?? [], sql);
  for (const column of columns ?? []) scope.resolve(undefined, column);
  const names = columns?.map(({ text }) => text) ?? scope.columns.map(({ name }) => name);
  return {
    mode: replace ? "upsert" : "insert",
    names,
    expected: `expected ${names.length} values (${names.join(", ")})`,
  };
}
