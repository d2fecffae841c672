import { inGroups, sumOf } from "../../../shared/base/collections.ts";
import { blaming } from "../../../shared/base/errors.ts";
import type { Stepwise } from "../../../shared/base/runtime/stepwise.ts";
import { Aggregator } from "../../../shared/compute/aggregates/aggregator.ts";
import { applySteps, computingOf } from "../../../shared/compute/plan/steps.ts";
import { frameOf } from "../../../shared/data/columns/frame.ts";
import { concatTables, type Table } from "../../../shared/data/columns/table.ts";
import { workIn } from "../../../shared/wire/protocol/effort.ts";
import type { JoinReply, JoinRequest, NodeDelta } from "../../../shared/wire/protocol/messages.ts";
import type { Job } from "../../jobs/index.ts";
import { ChunkJoin, NearestJoin, type NodeJoin, type Operands, pairsInto, type Search } from "../../join/index.ts";
import { Run } from "../../storage/index.ts";
import { deliverAmid, deliverFrom, forDraft, type Outbox } from "../flow/deliver.ts";
import { Faults } from "../flow/faults.ts";
import { pendingOf } from "../flow/pending.ts";
import { Sinks } from "../flow/sink.ts";
import type { Holdings } from "../states/copy-store.ts";
import { AnchoredResults } from "./anchored-results.ts";
import { type ChunkDelta, operandsOf } from "./chunk-deltas.ts";
import { takenIdentities } from "./lookup.ts";
import { readReaches } from "./reaches.ts";

/**
 * A node's part in one round: take in the new runs, fetch what is lacking, join, and send the results to their homes.
 */
export async function runJoinRound(request: JoinRequest, holdings: Holdings): Promise<JoinReply> {
  const { runs, copies, job } = holdings;
  const { chunkDeltas, operands } = await operandsOf(
    request,
    request.joins.map(({ work }) => work),
    holdings,
  );
  runs.add(
    chunkDeltas.flatMap((own, i) => ("held" in request.deltas[i] ? [] : own.map(({ run }) => run))),
    job,
  );
  const [first = [], ...later] = operands.steps();
  const [adopted = [], ...adoptedLater] = inGroups(request.adopted, job.budget.stepBytes, ({ bytes }) => bytes);
  const own = chunkDeltas.map((delta) => delta.filter((chunkDelta) => chunkDelta.durable));
  // The first step is fetched together with the adopted chunks, so that a small round takes one message to each peer,
  // and one write.
  await job.whileAlive(Promise.all([operands.bring(first, adopted), copies.create(request.copies, job)]));
  await runs.persist(
    [
      ...own.map((delta) => delta.map((chunkDelta) => chunkDelta.run)),
      ...request.deltas.map((delta, i) => ("held" in delta ? [] : historyRuns(delta, own[i]))),
      ...adopted.map((chunk) => chunk.runs.map((id) => operands.brought(id))),
    ],
    job,
  );
  // Lets the write begin, so that the disk works while the joins do.
  await job.whileAlive(job.clock.pause());
  await job.makeRoom();

  const joins = request.joins.map((join) => startJoin(join, operands, holdings));
  const direct = request.deltas.map(({ outlets }) => new Sinks(outlets, job));
  const outboxes = [...direct, ...joins.map(({ outbox }) => outbox)];
  for (const [i, sinks] of direct.entries()) await deliverAmid(feed(sinks, own[i], job), outboxes, job);
  for (const searches of [first, ...later]) {
    if (searches !== first) await operands.bring(searches);
    for (const { name, join, prepare } of joins) {
      await job.timed("join", async () => {
        await prepare?.(searches);
        await deliverAmid(join.steps(searches), outboxes, job).catch(blaming(`in ${name}`));
      });
    }
  }
  const sizes = joins.map((join) => join.finish());
  // The lookup can only fail the batch, so it fills the wait for the peers.
  const { unique, awaitedBy } = request;
  const [, taken] = await Promise.all([
    deliverFrom(outboxes, job, awaitedBy),
    unique && job.timed("lookup", () => takenIdentities(unique, operands, holdings)),
  ]);
  for (const chunks of adoptedLater) {
    const loaded = await runs.load(chunks, job);
    const groups = chunks.map((chunk) => chunk.runs.map(loaded));
    await runs.persist(groups, job);
  }
  return { sizes, taken, rowsUpdated: 0, stale: [] };
}

/** How many rows the joins would give their outlets, less those that they would take back. */
export async function countPairs(request: JoinRequest, holdings: Holdings): Promise<number> {
  const { job } = holdings;
  const { operands } = await operandsOf(
    request,
    request.joins.map(({ work }) => work),
    holdings,
  );
  let count = 0;
  const joins = request.joins.map(({ work, into }) => {
    const steps = "steps" in into ? into.steps : [];
    const results = pairsInto(computingOf(steps, { width: 0 }), (pairs, sign) =>
      new Faults().offer(pairs, sign, into, (rows) => (count += sign * applySteps(steps, rows).length)),
    );
    return new ChunkJoin(work, operands, results, job, new Map());
  });
  for (const searches of operands.steps()) {
    await operands.bring(searches);
    for (const join of joins) await job.inTurns(join.steps(searches));
  }
  return count;
}

/** The rows that came and went in the chunks whose home this is, as two runs that no merge touches. */
function historyRuns({ history }: NodeDelta, chunkDeltas: readonly ChunkDelta[]): Run[] {
  const runOf = (id: number | undefined, tables: Table[]): Run[] =>
    id === undefined ? [] : [new Run(id, concatTables(tables), new Int32Array(0))];
  const inserted = chunkDeltas.map(({ run }) => run.table);
  const removed = chunkDeltas.flatMap((chunkDelta) => chunkDelta.removed ?? []);
  return [...runOf(history?.inserted, inserted), ...runOf(history?.removed, removed)];
}

/** Hands the delta to the stages that read its array with no join. */
function* feed(sinks: Sinks, chunkDeltas: readonly ChunkDelta[], job: Job): Stepwise<void> {
  const pace = job.paceFor(sinks.computing);
  for (const { chunk, run, removed } of chunkDeltas) {
    if (removed) yield* pace.run(frameOf(removed), (part) => sinks.add(part, -1, chunk));
    yield* pace.run(frameOf(run.table), (part) => sinks.add(part, 1, chunk));
    yield;
  }
}

interface RunningJoin {
  readonly name: string;
  readonly join: NodeJoin;
  /** If set, it must come before the join's steps for some searches. */
  prepare?(searches: readonly Search[]): Promise<void>;
  readonly outbox: Outbox;
  /** Puts the last results in the outbox, and says what the join took. */
  finish(): JoinReply["sizes"][number];
}

function startJoin({ work, into }: JoinRequest["joins"][number], operands: Operands, holdings: Holdings): RunningJoin {
  const { copies, job } = holdings;
  const outbox = "steps" in into ? new Sinks([into], job) : new AnchoredResults(into, work.lead, copies, job);
  const isAnchored = outbox instanceof AnchoredResults;
  const results = isAnchored ? outbox : pairsInto(outbox.computing, (pairs, sign) => outbox.add(pairs, sign));
  const join = new (work.outward ? NearestJoin : ChunkJoin)(work, operands, results, job, pendingOf(job).stale);
  const outward = join instanceof NearestJoin ? join : undefined;
  const prepare =
    outward && "aggregates" in into
      ? (searches: readonly Search[]) => readReaches(outward, work, searches, into.aggregates[0], holdings)
      : undefined;
  const lanes = "steps" in into ? undefined : new Aggregator(into.aggregates).width;
  const finish = (): JoinReply["sizes"][number] => {
    if (isAnchored) outbox.finish();
    const { effortByOperand } = join;
    const units = Float64Array.from(effortByOperand, (effort) => workIn(effort, lanes));
    job.spent.join.amount += sumOf(units, (each) => each);
    job.tasks += work.tasks.length;
    const pairs = Float64Array.from(effortByOperand, (effort) => effort.pairs);
    return { work: units, pairs, reaches: outward?.farthest };
  };
  return {
    name: into.name,
    join,
    prepare,
    outbox: work.draft === undefined ? outbox : forDraft(outbox, work.draft),
    finish,
  };
}
