import { sumOf } from "../../../shared/base/collections.ts";
import type { JoinRound } from "./pairs.ts";
import { planRound } from "./plan-round.ts";
import { workByNode } from "./requests.ts";
import { Round } from "./round.ts";

/** About how many rows one of a batch's joins would add to its outlet, from a trial with about `sampleRows` of its rows. */
export async function countNewPairs(
  { transaction, slots }: Round,
  listed: JoinRound,
  sampleRows: number,
): Promise<number> {
  const { join, into, unbuilt } = listed;
  const trial = new Round(transaction, true);
  const changed = [...slots.values()].flatMap(({ chunks, chunk, chunkDelta }) =>
    chunkDelta && join.arrays.includes(chunks.array) ? trial.slotOf(chunks, chunk, chunkDelta) : [],
  );
  const lengths = changed.flatMap(({ chunkDelta }) => [chunkDelta?.run.rows ?? 0, chunkDelta?.run.tombstones ?? 0]);
  const rows = sumOf(lengths, (length) => length);
  const stride = Math.ceil(rows / sampleRows);
  trial.addJoin(join, { probing: "delta", stride, into, unbuilt }, changed);
  planRound(trial);
  const counts = await transaction.job.callEach("countPairs", workByNode(trial), (work) => work.toRequest());
  // The first row of every chunk delta probes, so in small ones more do than one in `stride`.
  return (sumOf(counts, (count) => count) * rows) / sumOf(lengths, (length) => Math.ceil(length / stride));
}
