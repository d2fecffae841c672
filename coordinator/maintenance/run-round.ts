import { entryOf } from "../../shared/collections.ts";
import type { MergeReply, MergeRequest } from "../../shared/protocol/messages.ts";
import { sharesOf } from "./requests.ts";
import type { Round } from "./round.ts";

/** Carries out a planned round: the nodes join and deliver, and then each view chunk's home merges what it got. */
export async function runRound(round: Round, repairing = false): Promise<MergeReply[]> {
  const { job, context } = round.session;
  const shares = sharesOf(round);
  await job.callEach("join", shares, (share) => share.toRequest());
  for (const [node, { stored, pieces }] of shares) {
    for (const { chunk } of stored) for (const run of chunk.runs) context.replicas.add(node, run.id);
    for (const { piece, home } of pieces) if (piece && home !== node) context.replicas.add(node, piece.run.id);
  }

  const merges = new Map<number, MergeRequest["views"][number][]>();
  for (const { view, pairs, targets, buckets } of round.views) {
    if (pairs.length === 0) continue;
    const homes = [...targets.values(), ...buckets].flatMap((target) => target?.home ?? []);
    for (const node of new Set(homes))
      entryOf(merges, node, () => []).push({ view: view.id, spec: view.spec, repairing });
  }
  return job.callEach("merge", merges, (views) => ({ views }));
}
