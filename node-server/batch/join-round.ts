import { Aggregation } from "../../shared/aggregates/aggregation.ts";
import { sumOf } from "../../shared/collections.ts";
import { frameOf } from "../../shared/columns/frame.ts";
import { concatTables, type Table } from "../../shared/columns/table.ts";
import { blaming } from "../../shared/errors.ts";
import { workIn } from "../../shared/protocol/effort.ts";
import type { DeltaShare, JoinReply, JoinRequest } from "../../shared/protocol/messages.ts";
import { deliver, type Shipment } from "../flow/deliver.ts";
import { Sinks, sinkOf } from "../flow/sink.ts";
import type { Job } from "../job.ts";
import { AnchoredResults } from "../join/anchored-results.ts";
import { ChunkJoin } from "../join/join-chunks.ts";
import { loadOperands, type Operands } from "../join/operands.ts";
import { pairsInto, type Results } from "../join/results.ts";
import { Run } from "../store/run.ts";
import type { RunStore } from "../store/run-store.ts";
import type { CopyStore } from "../views/copy-store.ts";
import { changesIn, type Piece, piecesIn } from "./pieces.ts";

/** A node's share of one round: take in the new runs, fetch what is lacking, join, and send the results to their homes. */
export async function runJoinRound(
  request: JoinRequest,
  runs: RunStore,
  copies: CopyStore,
  job: Job,
): Promise<JoinReply> {
  const pieces = request.deltas.map(piecesIn);
  runs.add(
    pieces.flat().map((piece) => piece.run),
    job,
  );
  const [operands] = await Promise.all([
    loadOperands(request.supplies, [...pieces.flat(), ...request.borders.flatMap(changesIn)], runs, job),
    copies.create(request.copies, job),
  ]);
  const own = pieces.map((delta) => delta.filter((piece) => piece.durable));
  runs.persist(
    [
      ...own.map((delta) => delta.map((piece) => piece.run)),
      ...own.map((delta, i) => historyRuns(request.deltas[i], delta)),
      ...request.adopted.map((chunk) => chunk.runs.map(operands.whole)),
    ],
    job,
  );
  // Lets the write begin, so that the disk works while the joins do.
  await job.pause();

  const results = request.deltas.flatMap((delta, i) => feedOutlets(delta, own[i], job));
  const sizes: JoinReply[number][] = [];
  for (const join of request.joins) {
    const { shipments, size } = await job.timed("join", () => runJoin(join, operands, job));
    job.spent.join.amount += sumOf(size.work, (work) => work);
    job.tasks += join.work.tasks.length;
    results.push(...shipments);
    sizes.push(size);
  }
  await deliver(results, job);
  return sizes;
}

/** The rows that came and went in the chunks whose home this is, as two runs that no merge touches. */
function historyRuns({ history }: DeltaShare, pieces: readonly Piece[]): Run[] {
  const runOf = (id: number | undefined, tables: Table[]): Run[] =>
    id === undefined ? [] : [new Run(id, concatTables(tables), new Int32Array(0))];
  return [
    ...runOf(
      history?.inserted,
      pieces.map((piece) => piece.run.table),
    ),
    ...runOf(
      history?.removed,
      pieces.flatMap((piece) => piece.removed ?? []),
    ),
  ];
}

/** Hands the delta to the stages that read its array with no join. */
function feedOutlets({ outlets }: DeltaShare, pieces: readonly Piece[], job: Job): Shipment[] {
  const sinks = new Sinks(outlets, job);
  for (const { chunk, run, removed } of pieces) {
    if (removed) sinks.add(chunk, frameOf(removed), -1);
    if (run.table.length > 0) sinks.add(chunk, frameOf(run.table), 1);
  }
  return sinks.finish();
}

async function runJoin(
  { work, into }: JoinRequest["joins"][number],
  operands: Operands,
  job: Job,
): Promise<{ shipments: Shipment[]; size: JoinReply[number] }> {
  const run = async (results: Results, lanes?: number): Promise<JoinReply[number]> => {
    const join = new ChunkJoin(work, operands, results, job);
    await job.inTurns(join.steps()).catch(blaming(`in ${into.name}`));
    const { effortByOperand } = join;
    return {
      work: Float64Array.from(effortByOperand, (effort) => workIn(effort, work.join.except !== undefined, lanes)),
      pairs: Float64Array.from(effortByOperand, (effort) => effort.pairs),
    };
  };
  if ("steps" in into) {
    const sink = sinkOf(into, job);
    return { size: await run(pairsInto(sink.add)), shipments: sink.finish() };
  }
  const results = new AnchoredResults(into, work.lead);
  return { size: await run(results, new Aggregation(into.aggregates).width), shipments: results.finish() };
}
