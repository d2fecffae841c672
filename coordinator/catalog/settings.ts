import { z } from "zod";
import { LIMITS } from "../../shared/limits.ts";
import { parseInterval } from "../../shared/values/intervals.ts";
import type { Catalog } from "./catalog.ts";

function wholeNumber(least: number, most: number): z.ZodInt {
  return z.int(`expected a whole number from ${least} to ${most}`).min(least).max(most);
}

/** Every setting, with the values that it takes and its default. */
export const SETTINGS = z.object({
  "maintenance.strategy": z.enum(["static", "differential", "reassign"]).default("reassign"),
  "maintenance.placement": z.enum(["hash", "range"]).default("hash"),
  "maintenance.window": wholeNumber(0, 100).default(5),
  "maintenance.lambda": z.number("expected a number from 0 to 1").min(0).max(1).default(0.5),
  "query.use_views": z.enum(["auto", "always", "never"]).default("auto"),
  "history.versions": wholeNumber(0, 100_000).default(100),
  "history.duration": z
    .string()
    .refine(
      (text) => text === "none" || Number(parseInterval(text)) > 0,
      "expected 'none', or a length of time like '7 days'",
    )
    .default("none"),
  "cluster.replicas": wholeNumber(1, LIMITS.replicas).default(1),
  "cluster.timeout_seconds": wholeNumber(2, 3600).default(4),
  "chunk.max_rows": wholeNumber(2, 4_000_000).default(262_144),
  "batch.slice_rows": wholeNumber(1, 4_000_000).default(262_144),
  "view.max_rows": wholeNumber(1, 1e15).default(1e9),
});

export type Settings = z.infer<typeof SETTINGS>;

export function settingsOf(catalog: Catalog): Settings {
  return SETTINGS.parse(Object.fromEntries(catalog.settings));
}
