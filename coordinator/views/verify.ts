import { inGroups } from "../../shared/collections.ts";
import { decodeTable } from "../../shared/columns/from-arrow.ts";
import { KeyTable } from "../../shared/columns/key-table.ts";
import { takeRows } from "../../shared/columns/table.ts";
import { jsonRows } from "../../shared/formats/writers.ts";
import { leadingSide } from "../../shared/plan/view-spec.ts";
import type { Verification } from "../../shared/protocol/api.ts";
import { liveRowsOf, type ViewChunk, type ViewEntry } from "../catalog/model.ts";
import { settingsOf } from "../catalog/settings.ts";
import type { Reader } from "../database.ts";
import { buildView } from "../maintenance/build.ts";
import { scan, viewItinerary } from "../query/scan.ts";
import { compileView } from "../sql/compile-view.ts";
import { peelSteps } from "../sql/plan.ts";
import { temporaryView } from "./compute.ts";

const ROWS_PER_COMPARISON = 250_000;
const SAMPLES = 10;

/** Recomputes a view from its arrays at the reader's version, and compares it with what is stored, a few chunks at a time. */
export async function verifyView(entry: ViewEntry, { context, job, stamp, version }: Reader): Promise<Verification> {
  context.lostViews.checkWhole(entry);
  const compiled = compileView(entry, context.catalog);
  const { spec, plan } = compiled;
  const stored = new Map(entry.chunks);
  const fresh = temporaryView(compiled, job.nextId());
  await buildView(fresh, { context, job, settings: settingsOf(context.catalog) });

  const { steps } = peelSteps(plan);
  const anchors = fresh.inputs[leadingSide(spec)];
  const ids = new Set([...stored.keys(), ...fresh.chunks.all().map(({ id }) => id)]);
  const samples: Verification["samples"][number][] = [];
  let [rows, differences] = [0, 0];
  for (const group of inGroups(ids, ROWS_PER_COMPARISON, (id) =>
    spec.anchor ? liveRowsOf(anchors.get(id)) : ROWS_PER_COMPARISON / 4,
  )) {
    const distinct = new KeyTable();
    const surplus: number[] = [];
    const count = async (find: (id: number) => ViewChunk | undefined, sign: number): Promise<void> => {
      const itinerary = viewItinerary(
        { spec, stamp, chunks: group.flatMap((id) => find(id) ?? []), anchorOf: (id) => anchors.get(id) },
        [],
      );
      for await (const reply of scan(job, itinerary, steps, {
        kind: "rows",
        width: plan.fields.length,
        order: [],
        limit: Infinity,
      })) {
        const numbers = reply.rows ? distinct.intern(decodeTable(reply.rows)) : [];
        for (const number of numbers) surplus[number] = (surplus[number] ?? 0) + sign;
        if (sign === 1) rows += numbers.length;
      }
    };
    await count((id) => stored.get(id), 1);
    await count((id) => fresh.chunks.find(id), -1);
    for (const [number, extra] of surplus.entries()) {
      differences += Math.abs(extra);
      if (extra === 0 || samples.length >= SAMPLES) continue;
      samples.push({
        only: extra > 0 ? "view" : "recomputed",
        row: jsonRows(plan.fields, takeRows(distinct.keys, Int32Array.of(number)))[0],
      });
    }
  }
  return { view: entry.name, version, rows, differences, columns: plan.fields, samples };
}
