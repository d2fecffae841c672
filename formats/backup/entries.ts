/**
 * What a backup says besides rows. Later releases must read these, so a change needs a new format: see
 * docs/internals/storage.md.
 */

import { z } from "zod";
import { LIMITS } from "../../shared/base/limits.ts";
import { LAYOUT } from "../../shared/compute/layouts/layout.ts";
import { foldName } from "../../shared/data/schema.ts";
import { DATA_TYPES } from "../../shared/data/types.ts";
import { BATCH_STEPS } from "../../shared/wire/protocol/api.ts";

const COUNT = z.int().min(0);
const NAME = z.string().min(1);

const DIMENSIONS = z
  .array(
    z.strictObject({
      name: NAME,
      type: z.enum(["int64", "double", "timestamp"]),
      low: z.number().nullable(),
      high: z.number().nullable(),
      chunkLength: z.number().positive().nullable(),
    }),
  )
  .min(1)
  .max(LIMITS.dimensions)
  .readonly();

const SLOT = z.strictObject({
  name: z.literal(""),
  type: z.literal("double"),
  low: z.null(),
  high: z.null(),
  chunkLength: z.null(),
});

const SCHEMA = z
  .strictObject({
    dimensions: DIMENSIONS.or(z.tuple([SLOT]).readonly()),
    attributes: z
      .array(z.strictObject({ name: NAME, type: z.enum(DATA_TYPES), nullable: z.boolean() }))
      .max(LIMITS.columns)
      .readonly(),
    identity: z.discriminatedUnion("kind", [
      z.strictObject({ kind: z.enum(["position", "duplicates"]) }),
      z.strictObject({ kind: z.literal("key"), columns: z.array(COUNT).min(1).readonly() }),
    ]),
    placedBy: z.array(COUNT.min(1)).min(1).readonly().optional(),
    guessed: z.array(COUNT).readonly().optional(),
    typeChanges: z
      .array(z.strictObject({ version: COUNT, column: COUNT, type: z.enum(DATA_TYPES), isGuessed: z.boolean() }))
      .readonly()
      .optional(),
  })
  .refine(({ dimensions, attributes, identity, placedBy, guessed = [], typeChanges = [] }) => {
    const names = [...dimensions, ...attributes].map(({ name }) => foldName(name));
    const key = identity.kind === "key" ? identity.columns : [];
    const places = [...key, ...(placedBy ?? []), ...guessed, ...typeChanges.map(({ column }) => column)];
    const isWellPlaced = names[0] === "" ? placedBy && identity.kind !== "position" : !placedBy;
    return isWellPlaced && new Set(names).size === names.length && places.every((column) => column < names.length);
  }, "a column is named twice, or the key names none");

/** JSON turns an estimate that is not finite into null, which is no reason to refuse a backup. */
const FIGURE = z.number().catch(0);

/** Only ever handed back to a client, so what a release adds to it passes through. */
const BATCH_RESULT = z.looseObject({
  version: COUNT,
  rows: COUNT,
  rejected: COUNT,
  rejects: z.array(
    z.looseObject({
      line: z.number(),
      column: z.string().nullable(),
      value: z.string().nullable(),
      reason: z.string(),
    }),
  ),
  notices: z.array(z.string()),
  duplicate: z.boolean(),
  report: z.looseObject({
    totalMs: FIGURE,
    planMs: FIGURE,
    stepsMs: z.record(z.enum(BATCH_STEPS), FIGURE),
    predictedLoadMs: FIGURE,
    measuredLoadMs: FIGURE,
    chunksMoved: FIGURE,
    viewRowsUpdated: FIGURE,
    nodes: z.array(
      z.looseObject({
        id: z.string(),
        cpuMs: FIGURE,
        predictedCpuMs: FIGURE,
        bytesSent: FIGURE,
        bytesReceived: FIGURE,
      }),
    ),
  }),
});

const PLACE = z.strictObject({
  rowsById: COUNT,
  checkpoints: z.array(z.strictObject({ offset: COUNT, checksum: z.uint32(), version: COUNT })),
  result: BATCH_RESULT,
});

const SUMMARY = z.strictObject({ version: COUNT, arrays: COUNT, views: COUNT, rows: COUNT });

/** What a backup holds. In the answer to a restore, `version` is the one that the restore made. */
export type BackupSummary = z.infer<typeof SUMMARY>;

const READS = z.array(z.strictObject({ name: NAME, attributes: COUNT.optional() })).readonly();

export const ENTRY = z.discriminatedUnion("kind", [
  z.strictObject({ kind: z.literal("setting"), name: NAME, value: z.union([z.string(), z.number(), z.boolean()]) }),
  z.strictObject({ kind: z.literal("array"), name: NAME, schema: SCHEMA }),
  z.strictObject({ kind: z.literal("layout"), layout: LAYOUT }),
  z.strictObject({ kind: z.literal("batch"), id: z.string(), hash: z.string(), result: BATCH_RESULT }),
  z.strictObject({ kind: z.literal("source"), source: NAME, place: PLACE }),
  z.strictObject({
    kind: z.literal("view"),
    name: NAME,
    sql: z.string(),
    dimensions: DIMENSIONS.optional(),
    reads: READS,
    freshnessMs: z.number().positive().optional(),
  }),
  z.strictObject({
    kind: z.literal("plainView"),
    name: NAME,
    sql: z.string(),
    columns: z.array(NAME).readonly().optional(),
    reads: READS,
  }),
  z.strictObject({ kind: z.literal("index"), name: NAME, relation: NAME, column: NAME }),
  z.strictObject({ kind: z.literal("end"), summary: SUMMARY }),
]);

/** Rows of the array that the last `array` entry named, as an Arrow IPC stream. */
export interface Rows {
  readonly kind: "rows";
  readonly arrow: Uint8Array;
}

export type Entry = z.infer<typeof ENTRY> | Rows | { readonly kind: "start"; readonly format: number };

export type EntryOf<Kind extends Entry["kind"]> = Extract<Entry, { kind: Kind }>;

/** Settings that describe a cluster and not its data. No backup holds one, and no restore changes one. */
export function belongsToCluster(setting: string): boolean {
  return setting.startsWith("cluster.");
}
