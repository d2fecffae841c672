import { entryOf } from "../../shared/collections.ts";
import { blaming, must } from "../../shared/errors.ts";
import type { ChunkRef, Delivery, JoinRequest, ViewWork } from "../../shared/protocol/messages.ts";
import type { Job } from "../job.ts";
import { joinForView } from "../join/view-join.ts";
import type { RunStore } from "../store/run-store.ts";
import type { CopyStore } from "../views/copy-store.ts";
import { type StagedPiece, stageDelta } from "./stage.ts";

/** A node's share of one slice: take in the new runs, fetch what is lacking, join, and send the results to their homes. */
export async function runJoinRound(request: JoinRequest, runs: RunStore, copies: CopyStore, job: Job): Promise<void> {
  const staged = request.deltas.map(stageDelta);
  const pieces = new Map(staged.flat().map((piece) => [piece.run.id, piece]));
  runs.add(
    staged.flat().map((piece) => piece.run),
    job,
  );

  const [loaded] = await Promise.all([
    runs.load([...request.adopted, ...request.views.flatMap(storedChunksOf)], job),
    copies.create(request.copies, job),
  ]);
  const fresh = staged.map((delta) => delta.filter((piece) => piece.durable).map((piece) => piece.run));
  runs.persist([...fresh, ...request.adopted.map((chunk) => chunk.runs.map(loaded))], job);
  // Lets the write begin, so that the disk works while the joins do.
  await job.pause();

  const piece = (id: number): StagedPiece => must(pieces.get(id), "a chunk's delta");
  const outgoing = new Map<number, Delivery[]>();
  for (const work of request.views) {
    const results = await joinForView(work, { run: loaded, piece }, job).catch(blaming(`in ${work.name}`));
    for (const [node, delivery] of results) entryOf(outgoing, node, () => []).push(delivery);
  }
  job.deliveries.push(...(outgoing.get(job.self) ?? []));
  outgoing.delete(job.self);
  await Promise.all([...outgoing].map(([node, deliveries]) => job.call(node, "deliver", deliveries)));
}

/** The chunks whose existing runs the tasks read. A delta probes with its own rows alone. */
function storedChunksOf({ tasks, operands, probing }: ViewWork): ChunkRef[] {
  const read = new Set(tasks.flatMap((task) => (probing === "delta" ? [task.stored] : [task.stored, task.probe])));
  return [...read].map((operand) => operands[operand].chunk);
}
