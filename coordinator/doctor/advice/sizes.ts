/** Advice on the sizes of chunks and of slices. The overhead of each is priced as a number of rows. */

import { medianOf, sumOf } from "../../../shared/base/collections.ts";
import { sqlName } from "../../../shared/data/sql-names.ts";
import { counted } from "../../../shared/data/values/amounts.ts";
import type { Finding } from "../../../shared/wire/protocol/doctor.ts";
import { bytesOfChunk, DEFAULTS, liveRowsOf } from "../../catalog/index.ts";
import type { Committed, Facts } from "../facts.ts";
import { advice, gainOf, latestBatches } from "./advice.ts";

const CHUNK_COSTS_ROWS = 100;
const SLICE_COSTS_ROWS = 3000;
/** An array's chunks are tiny if it has at least this many, and the mean one is below both other limits. */
const TINY = { chunks: 100, rows: 2000, bytes: 200_000 };

export function adviseChunks(facts: Facts): Finding[] {
  return latestBatches(facts).flatMap(([{ name = "", chunks, isUnsettled }, batches]) => {
    if (chunks.size < TINY.chunks || isUnsettled) return [];
    const meanRows = sumOf(chunks.values(), liveRowsOf) / chunks.size;
    if (meanRows >= TINY.rows || sumOf(chunks.values(), bytesOfChunk) >= TINY.bytes * chunks.size) return [];
    const touched = medianOf(batches, ({ profile }) => profile.chunks);
    const evidence = `its ${counted(chunks.size, "chunk")} have ${counted(Math.round(meanRows), "row")} each, and a batch changes ${touched.toLocaleString("en-US")} of them`;
    const isCapped = facts.settings["chunk.max_rows"] < 10 * TINY.rows;
    return advice("tiny_chunks", name, evidence, {
      gain: gainOf(batches, (batch) => overheadMsOf(batch, CHUNK_COSTS_ROWS * batch.profile.chunks)),
      risk: "It rewrites the array, and batches are slower meanwhile. A query of a small region then reads more rows.",
      statement: `${isCapped ? `SET chunk.max_rows = ${DEFAULTS["chunk.max_rows"]}; ` : ""}ALTER ARRAY ${sqlName(name)} RECHUNK AUTO`,
    });
  });
}

export function adviseSlices(facts: Facts): Finding[] {
  const [setting, usual] = [facts.settings["batch.slice_rows"], DEFAULTS["batch.slice_rows"]];
  if (setting >= usual) return [];
  return latestBatches(facts).flatMap(([{ name = "" }, batches]) => {
    const slicesOf = ({ rows }: Committed): number => Math.ceil(rows / setting);
    const cut = batches.filter((batch) => batch.profile.slices === slicesOf(batch));
    const evidence = `batch.slice_rows is ${setting}, so a batch takes ${counted(medianOf(cut, slicesOf), "slice")}`;
    return advice("tiny_slices", name, evidence, {
      gain: gainOf(cut, (batch) => overheadMsOf(batch, SLICE_COSTS_ROWS * (slicesOf(batch) - 1))),
      risk: "A slice takes more memory. One that takes too much is tried again, smaller.",
      statement: `SET batch.slice_rows = ${usual}`,
    });
  });
}

/** The time that a batch spends on an overhead which costs as much as `rows` rows. A row costs as much as 100 pairs. */
function overheadMsOf({ ms, rows: own, profile: { stepsMs, pairs } }: Committed, rows: number): number {
  return ((ms - stepsMs.decode - stepsMs.wait) * rows) / (rows + own + pairs / 100);
}
