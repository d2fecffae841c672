/** A node's number is its place in the catalog's list, so when one leaves, those after it move up. */
import { must } from "../../shared/base/errors.ts";
import { type AggregationEntry, type ArrayEntry, type Kept, keepersOf, lostIn, lostViewChunk } from "./model.ts";

function renumbered(node: number, gone: number): number {
  return node > gone ? node - 1 : node;
}

/** Where the node was a home, the first mirror takes its place. */
export function arrayWithout(gone: number, array: ArrayEntry): ArrayEntry {
  const without = <T extends Kept>(kept: T): T => {
    const [home, ...mirrors] = keepersOf(kept).flatMap((node) => (node === gone ? [] : renumbered(node, gone)));
    return { ...kept, home: must(home, "another copy of a run"), mirrors: mirrors.length > 0 ? mirrors : undefined };
  };
  return {
    ...array,
    chunks: new Map([...array.chunks].map(([id, chunk]) => [id, without(chunk)])),
    history: array.history.map((batch) => ({ ...batch, runs: batch.runs.map(without) })),
  };
}

/** The node's view chunks are lost. */
export function aggregationWithout(gone: number, { id, chunks }: AggregationEntry): AggregationEntry {
  const kept = [...chunks.values()].map((chunk) =>
    chunk.home === gone ? lostViewChunk(chunk.id) : { ...chunk, home: renumbered(chunk.home, gone) },
  );
  return { id, chunks: new Map(kept.map((chunk) => [chunk.id, chunk])), lost: lostIn(kept) };
}
