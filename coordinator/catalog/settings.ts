import { z } from "zod";
import { entryOf } from "../../shared/base/collections.ts";
import { LIMITS } from "../../shared/base/limits.ts";
import { parseInterval } from "../../shared/data/values/intervals.ts";
import type { Catalog } from "./catalog.ts";

function wholeNumber(least: number, most: number): z.ZodInt {
  return z.int(`expected a whole number from ${least} to ${most}`).min(least).max(most);
}

const SWITCH = z.union([z.boolean(), z.stringbool()], "expected true or false");
const SHARE = z.number("expected a number from 0 to 1").min(0).max(1);
const AMOUNT = z.number("expected a number that is not negative").min(0);
const LENGTH_OF_TIME = z
  .string("expected a length of time like '10 minutes'")
  .refine((text) => millisecondsIn(text) >= 1, "expected a length of time like '10 minutes'");

/** The milliseconds in a setting that is a length of time. */
export function millisecondsIn(text: string): number {
  return Number(parseInterval(text)) / 1000;
}

/** The price of a millisecond, from a setting that is the price of an hour. */
export function perMs(price: number): number {
  return price / 3_600_000;
}

/** Every setting, with the values that it takes and its default. */
export const SETTINGS = z.object({
  "maintenance.strategy": z.enum(["static", "differential", "views", "reassign"]).default("reassign"),
  "maintenance.placement": z.enum(["hash", "range"]).default("hash"),
  "maintenance.window": wholeNumber(0, 100).default(5),
  "maintenance.lambda": SHARE.default(0.5),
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
  "indexes.auto": SWITCH.default(true),
  "indexes.budget_mb": AMOUNT.default(256),
  "indexes.alpha": SHARE.default(0.5),
  "indexes.fading": LENGTH_OF_TIME.default("10 minutes"),
  "indexes.window": LENGTH_OF_TIME.default("1 hour"),
  "indexes.fill": z.enum(["knapsack", "interleave"]).default("knapsack"),
  "layout.auto": SWITCH.default(true),
  "layout.alpha": z
    .union(
      [z.literal("auto"), z.number().positive("expected 'auto', or a number above 0")],
      "expected 'auto', or a number above 0",
    )
    .default("auto"),
  "layout.budget_mb": AMOUNT.default(1024),
  "layout.window": wholeNumber(4, 1000).default(64),
  "doctor.rogue_after": LENGTH_OF_TIME.default("8 seconds"),
  "doctor.auto_fix": SWITCH.default(true),
  "price.node_hour": z.number("expected a number above 0").positive().default(0.1),
  "price.gb_hour": AMOUNT.default(0.0001),
  "price.quantum": LENGTH_OF_TIME.default("1 minute"),
});

export type Settings = Readonly<z.infer<typeof SETTINGS>>;

export const DEFAULTS: Settings = SETTINGS.parse({});

const parsed = new WeakMap<Catalog["settings"], Settings>();

export function settingsOf({ settings }: Catalog): Settings {
  return entryOf(parsed, settings, () => SETTINGS.parse(Object.fromEntries(settings)));
}
