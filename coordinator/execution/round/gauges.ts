/**
 * The spans of the parts of sizes by row (`shared/compute/plan/sizing.ts`), for each run. Runs never change, so each is
 * gauged once: here if its rows pass through, and otherwise by its home.
 */
import { entryOf, groupBy, keyOf } from "../../../shared/base/collections.ts";
import { ANY_SPAN, type Span, unionOf } from "../../../shared/compute/expressions/spans.ts";
import { type Gauge, rowsGauged, Sizing, spansIn } from "../../../shared/compute/plan/sizing.ts";
import type { RunSummary } from "../../../shared/wire/protocol/messages.ts";
import type { Chunk } from "../../catalog/index.ts";
import type { Join } from "../../sql/index.ts";
import { sizedRefOf, type Transaction } from "../../storage/index.ts";
import type { Slot } from "./pairs.ts";

const MOST_GAUGES = 64;

/** By gauge, the one that was used last at the end. */
const known = new Map<string, WeakMap<RunSummary, readonly Span[]>>();

function spansBy(gauge: Gauge): WeakMap<RunSummary, readonly Span[]> {
  const key = keyOf(gauge);
  const spans = entryOf(known, key, () => new WeakMap());
  known.delete(key);
  const [oldest] = known.set(key, spans).keys();
  if (known.size > MOST_GAUGES) known.delete(oldest);
  return spans;
}

/** To be called before a join's pairs are listed, with the slots of any changes. A run that is not gauged has any size. */
export async function gaugeSizes(transaction: Transaction, join: Join, changed: readonly Slot[] = []): Promise<void> {
  if (!join.spec.sizes) return;
  for (const [side, gauge] of new Sizing(join.spec, false).gauges.entries()) {
    if (gauge.parts.length === 0) continue;
    const [spans, array] = [spansBy(gauge), join.arrays[side]];
    const stored: Chunk[] = [...transaction.snapshot.chunksOf(array).all()];
    for (const { chunks, chunk, chunkDelta } of changed) {
      if (chunks.array !== array || !chunkDelta) continue;
      const { run, held, inserted } = chunkDelta;
      if (held) stored.push({ ...chunk, home: held.home, runs: [run] });
      else if (inserted) spans.set(run, spansIn(gauge, inserted.table, rowsGauged(gauge, inserted.table)));
    }
    const isLacking = (run: RunSummary): boolean => run.rows > 0 && !spans.has(run);
    const lacking = stored.flatMap((chunk) =>
      chunk.runs.some(isLacking) ? { ...chunk, runs: chunk.runs.filter(isLacking) } : [],
    );
    const byHome = groupBy(lacking, ({ home }) => home);
    const replies = await transaction.job.callEach("gauge", byHome, (own) => ({ gauge, chunks: own.map(sizedRefOf) }));
    const runs = [...byHome.values()].flat().flatMap((chunk) => chunk.runs);
    for (const [i, own] of replies.flat().entries()) spans.set(runs[i], own);
  }
}

/** Gives the spans of a gauge's parts over some runs. */
export function spansOver(gauge: Gauge): (runs: readonly RunSummary[]) => Span[] {
  const spans = spansBy(gauge);
  return (runs) =>
    gauge.parts.map((_, i) => unionOf(runs.flatMap((run) => (run.rows > 0 ? (spans.get(run)?.[i] ?? ANY_SPAN) : []))));
}
