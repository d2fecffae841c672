import { sqlName } from "../../../shared/data/sql-names.ts";
import { counted, percent } from "../../../shared/data/values/amounts.ts";
import type { Finding } from "../../../shared/wire/protocol/doctor.ts";
import { DEFAULTS, liveRowsOf } from "../../catalog/index.ts";
import { about, finding } from "../causes.ts";
import { type Committed, endOf, type Facts, nameOf, RECENT_MS } from "../facts.ts";
import { heatOf } from "../model/observe.ts";
import { pairsPerRow } from "../past.ts";

const BATCHES_JUDGED = 5;
/** A chunk of any size is hot if it has this share of a slow batch's work, with so many pairs for each row. */
const DENSE = { share: 0.8, pairsPerRow: 2000, ms: 100 };

/** Chunks that take most of the latest batches' work, and that the cluster cannot halve by itself. */
export function checkHotChunks(facts: Facts): Finding[] {
  return [...facts.batchesByArray.values()].flatMap((batches) => {
    const latest = batches.slice(-BATCHES_JUDGED).filter((batch) => endOf(batch) >= facts.dateMs - RECENT_MS);
    const hot = latest.filter((batch) => isDense(batch) || isOversized(facts, batch));
    const last = hot.at(-1);
    const { hottest } = last?.profile ?? {};
    if (!last || !hottest || (last !== latest.at(-1) && 2 * hot.length < latest.length)) return [];
    const { array, chunk, share, rows, othersRows } = hottest;
    const others = othersRows === undefined ? "" : `, where the others have ${othersRows.toLocaleString("en-US")}`;
    const density = isDense(last) ? `, and each new row met ${counted(Math.round(pairsPerRow(last)), "other")}` : "";
    const evidence = `chunk ${chunk} had ${percent(share)} of the work of ${nameOf(last)}; it has ${counted(rows, "row")}${others}${density}`;
    const cure = isOversized(facts, last)
      ? { statement: `ALTER ARRAY ${sqlName(array)} RECHUNK AUTO` }
      : {
          fix: "Smaller chunks would not help. If rows pile up at one position, such as 0, 0, leave those out. Else narrow the view's shape.",
        };
    return finding("warning", "hot_chunk", array, evidence, { ...about(last), ...cure });
  });
}

function isOversized({ catalog, settings }: Facts, batch: Committed): boolean {
  const { hottest } = batch.profile;
  const relation = hottest && catalog.find(hottest.array);
  if (!hottest || relation?.kind !== "array") return false;
  // It may have been split, rechunked or emptied since.
  const chunk = relation.array.chunks.get(hottest.chunk);
  if (!chunk || liveRowsOf(chunk) < hottest.rows / 2) return false;
  const { low, high } = chunk.bounds;
  const canSplit = relation.array.schema.dimensions.some(
    ({ chunkLength }, axis) => chunkLength === null && low[axis] < high[axis],
  );
  const isAlone =
    hottest.share >= 0.5 && hottest.rows > Math.max(settings["chunk.max_rows"], DEFAULTS["chunk.max_rows"]);
  return !canSplit && (heatOf(batch.profile) === 1 || isAlone);
}

function isDense(batch: Committed): boolean {
  const share = batch.profile.hottest?.share ?? 0;
  return share >= DENSE.share && pairsPerRow(batch) >= DENSE.pairsPerRow && batch.ms >= DENSE.ms;
}
