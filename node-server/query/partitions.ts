/** A node's side of the work by partition (`shared/compute/plan/partitioning.ts`): it deals rows, keeps bins, and reads those. */

import { entryOf, sumOf, upTo } from "../../shared/base/collections.ts";
import { fail } from "../../shared/base/errors.ts";
import {
  BINS,
  combinerFor,
  type Dealing,
  dealt,
  dealtToNodes,
  type PackedPartial,
  type Partitioning,
  unpackPartial,
} from "../../shared/compute/plan/partitioning.ts";
import { type Frame, VECTOR_ROWS } from "../../shared/data/columns/frame.ts";
import { allRows, cutRows } from "../../shared/data/columns/rows.ts";
import { inMegabytes, RAISE_MEMORY } from "../../shared/wire/protocol/memory.ts";
import type { PartitionsEnd, ScanSource } from "../../shared/wire/protocol/scans.ts";
import type { Job } from "../jobs/index.ts";
import type { Spillable } from "../memory/index.ts";
import { type Ending, type Reading, untilFull } from "./reading.ts";
import { BYTES } from "./stash.ts";

/** A bin that is still too large after so many divisions is taken to hold one partition. */
const MOST_DEPTH = 6;

type Bin = { readonly data: Spillable<Uint8Array>; readonly bytes: number }[];

const bytesIn = (bin: Bin): number => sumOf(bin, (partial) => partial.bytes);

/** By job and stage. */
const bins = new WeakMap<Job, Map<number, Bin[]>>();

export function dealingEnding({ stage, partitioning, nodeCount }: PartitionsEnd, mostBytes: number, job: Job): Ending {
  let combiner = combinerFor(partitioning);
  return {
    add: (frame) => combiner.add(frame),
    isFull: () => combiner.bytes >= mostBytes,
    async take() {
      const byNode = dealtToNodes(combiner.partial(), partitioning, nodeCount);
      combiner = combinerFor(partitioning);
      await Promise.all(
        [...byNode].map(([node, partials]) => {
          const dealing = { stage, partitioning, partials };
          return node === job.self ? takePartials(dealing, job) : job.call(node, "takePartials", dealing);
        }),
      );
      return {};
    },
  };
}

export function takePartials({ stage, partitioning, partials }: Dealing, job: Job): Promise<void> {
  const own = binsOf(stage, job);
  addTo(own, partials, job);
  // With no keys all rows are one partition, which can be refused before the rest of it has come.
  if (partitioning.kind === "window" && partitioning.window.keys === 0 && partitioning.firsts === undefined)
    checkPartition(bytesIn(own.flat()), partitioning, job);
  return job.makeRoom();
}

export async function* partitionRows(
  { stage, partitioning }: ScanSource & { kind: "partitions" },
  reading: Reading,
): AsyncGenerator<void> {
  const { job, effort, take } = reading;
  const pace = job.paceFor(reading.computing);
  for (const bin of binsOf(stage, job)) {
    for await (const results of resultsOf(bin, partitioning, job, 1)) {
      for (const rows of cutRows(allRows(results.length), VECTOR_ROWS)) {
        yield* untilFull(pace.runAll([results.subset(rows)], take), reading);
        effort.rows += rows.length;
      }
    }
  }
}

async function* resultsOf(bin: Bin, partitioning: Partitioning, job: Job, depth: number): AsyncGenerator<Frame> {
  if (bin.length === 0) return;
  const { stepBytes, wholeBytes } = job.budget;
  const bytes = bytesIn(bin);
  if (bytes > stepBytes && depth <= MOST_DEPTH) {
    const smaller = upTo(BINS).map((): Bin => []);
    for (const { data } of bin) {
      addTo(smaller, dealt(unpackPartial(await data.read(job)), partitioning, BINS, depth), job);
      await job.pause();
    }
    // Rows that stay together are most likely one partition, which need not be divided if it fits.
    const isLast = bytes <= wholeBytes && smaller.filter(({ length }) => length > 0).length === 1;
    for (const own of smaller) {
      yield* resultsOf(own, partitioning, job, 1 + (isLast ? MOST_DEPTH : depth));
      for (const { data } of own) data.free();
    }
    return;
  }

  const combiner = combinerFor(partitioning);
  for (const { data } of bin) {
    combiner.merge(unpackPartial(await data.read(job)));
    checkPartition(combiner.bytes, partitioning, job);
    if (job.turnIsOver) await job.pause();
  }
  yield await job.inTurns(combiner.finish(wholeBytes));
}

function checkPartition(bytes: number, { kind }: Partitioning, { budget: { wholeBytes } }: Job): void {
  if (bytes > wholeBytes)
    fail(
      "limit",
      `one partition of the rows would pass the ${inMegabytes(wholeBytes)} that a node can work on; ${kind === "window" ? "PARTITION BY more, " : ""}select fewer columns, or ${RAISE_MEMORY}`,
    );
}

function binsOf(stage: number, job: Job): Bin[] {
  return entryOf(
    entryOf(bins, job, () => new Map()),
    stage,
    () => upTo(BINS).map((): Bin => []),
  );
}

function addTo(own: readonly Bin[], partials: readonly (PackedPartial | undefined)[], job: Job): void {
  for (const [i, partial] of partials.entries())
    if (partial) own[i].push({ data: job.spillable(new Uint8Array(partial.data), BYTES), bytes: partial.bytes });
}
