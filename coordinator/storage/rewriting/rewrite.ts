import { entryOf, sumOf } from "../../../shared/base/collections.ts";
import { must } from "../../../shared/base/errors.ts";
import { union } from "../../../shared/data/geometry/box.ts";
import type { Cuts } from "../../../shared/data/geometry/cuts.ts";
import type { Rewrite, Rewritten } from "../../../shared/wire/protocol/rewrites.ts";
import { type Chunk, lostViewChunk, NO_NODE, refOf } from "../../catalog/index.ts";
import type { ChunkSet } from "../chunks/chunk-set.ts";
import { stateBytesOf } from "../sizes.ts";
import type { Transaction } from "../transaction/transaction.ts";

/**
 * Turns `chunk` into the chunks `parts`. In a merge of runs the one part is the chunk itself, and a split has several.
 * With `others`, several chunks are united into one.
 */
export interface RewritePlan {
  readonly chunk: Chunk;
  readonly others?: readonly Chunk[];
  /** The index of the first run to rewrite. It is 0 except in a merge of runs. */
  readonly from: number;
  /** Set if each part has a `draft`, which takes the place of the runs from this one up to `from`. */
  readonly draftedFrom?: number;
  readonly cuts: Cuts;
  readonly parts: readonly { readonly id: number; readonly home: number; readonly draft?: Rewritten }[];
}

/**
 * Has the nodes rewrite chunks, and records the outcome. A view chunk that lives apart from its anchor's chunk does the
 * same merge on its replica, as its states must follow the rows. After a split, view chunks start at their parts'
 * homes.
 */
export async function rewriteChunks(
  transaction: Transaction,
  chunks: ChunkSet,
  plans: readonly RewritePlan[],
): Promise<void> {
  const { job, context, snapshot, writes, profile } = transaction;
  const views = snapshot.aggregationsAnchoredTo(chunks.array).map(({ id }) => writes.viewChunksOf(id));
  const stateBytes = stateBytesOf(snapshot, chunks.array);
  const rewrites = new Map<number, Rewrite[]>();
  const outcomes = plans.map(({ chunk, others = [], from, draftedFrom, cuts, parts }) => {
    const members = [chunk, ...others];
    const lostIn = views.filter((view) => members.some(({ id }) => view.find(id)?.home === NO_NODE));
    const outputs = new Map<number, Rewrite["outputs"][number][]>();
    const made = parts.map((part) => {
      const run = job.nextId();
      const copies = views.flatMap((view) => {
        const sources = members.map(({ id }) => view.find(id));
        const home = part.id === chunk.id ? sources[0]?.home : part.home;
        const hasStates = sources.some((source) => source) && !lostIn.includes(view);
        return hasStates && home !== undefined ? [{ view, copy: job.nextId(), home, sources }] : [];
      });
      for (const node of new Set([part.home, ...copies.map(({ home }) => home)])) {
        const own = copies.filter(({ home }) => home === node).map(({ copy, sources }) => ({ copy, sources }));
        const output = { chunk: part.id, run, draft: part.draft?.run.id, durable: node === part.home, copies: own };
        entryOf(outputs, node, () => []).push(output);
      }
      return { ...part, run, copies };
    });
    const start = sumOf(chunk.runs.slice(0, from), (run) => run.rows);
    const merged = members.flatMap(({ runs }) => runs.slice(from));
    const bytes = sumOf(merged, (run) => run.bytes + run.rows * stateBytes);
    for (const [node, own] of outputs) {
      const rewrite = { chunks: members.map(refOf), from, start, bytes, cuts, outputs: own };
      entryOf(rewrites, node, () => []).push(rewrite);
      profile.ledger.expected[node].rewrite += sumOf(merged, (run) => run.rows);
      for (const member of members)
        profile.ledger.expectTransfer(member.home, node, context.replicas.missingBytes(member, node));
    }
    return { chunk, members, from: draftedFrom ?? from, made, lostIn };
  });

  const { runOrder, width } = chunks;
  const replies = await job.callEach("rewrite", rewrites, (own) => ({ runOrder, width, rewrites: own }));
  const results = new Map(replies.flat().map((result) => [result.run.id, result]));
  for (const { chunk, members, from, made, lostIn } of outcomes) {
    for (const { id } of members) {
      writes.removeChunk(chunks, id, from);
      for (const view of views) view.remove(id);
    }
    for (const { id, home, run: runId, draft, copies } of made) {
      const fresh = [...(draft ? [draft] : []), must(results.get(runId), "a rewritten run")];
      const bounds = fresh.map((each) => each.bounds).reduce(union);
      const runs = chunk.runs.slice(0, from);
      for (const { run } of fresh) {
        if (run.rows + run.tombstones > 0) runs.push(run);
        else writes.garbage.runs.push(run.id);
      }
      if (runs.length > 0) writes.putChunk(chunks, from === 0 ? { id, home, bounds, runs } : { ...chunk, runs });
      if (runs.length > 0) for (const view of lostIn) view.put(lostViewChunk(id));
      for (const { view, copy, home: viewHome, sources } of copies) {
        view.put({ id, home: viewHome, copy });
        view.setReach(id, Math.max(...sources.map((source) => source?.reach ?? Infinity)));
        if (runs.length === 0) view.remove(id);
      }
    }
  }
}
