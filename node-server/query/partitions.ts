/** A node's side of the work by partition (`shared/compute/plan/partitioning.ts`): it deals rows, keeps piles, and reads those. */

import { entryOf, sumOf, upTo } from "../../shared/base/collections.ts";
import { fail } from "../../shared/base/errors.ts";
import {
  dealt,
  dealtToNodes,
  gathererFor,
  type PackedPiece,
  type Partitioning,
  PILES,
  unpackPiece,
} from "../../shared/compute/plan/partitioning.ts";
import { type Frame, VECTOR_ROWS } from "../../shared/data/columns/frame.ts";
import { allRows, cutRows } from "../../shared/data/columns/rows.ts";
import { inMegabytes, RAISE_MEMORY } from "../../shared/wire/protocol/memory.ts";
import type { PartitionsEnd, ScanSource } from "../../shared/wire/protocol/scans.ts";
import type { Job } from "../jobs/index.ts";
import type { Spillable } from "../memory/index.ts";
import { type Ending, type Reading, untilFull } from "./reading.ts";
import { BYTES } from "./stash.ts";

/** A pile that is still too large after so many divisions is taken to hold one partition. */
const MOST_DEPTH = 6;

type Pile = { readonly data: Spillable<Uint8Array>; readonly bytes: number }[];

/** By job and stage. */
const piles = new WeakMap<Job, Map<number, Pile[]>>();

export function dealingEnding({ stage, partitioning, nodeCount }: PartitionsEnd, mostBytes: number, job: Job): Ending {
  let gatherer = gathererFor(partitioning);
  return {
    add: (frame) => gatherer.add(frame),
    isFull: () => gatherer.bytes >= mostBytes,
    async take() {
      const byNode = dealtToNodes(gatherer.piece(), partitioning, nodeCount);
      gatherer = gathererFor(partitioning);
      await Promise.all(
        [...byNode].map(([node, pieces]) =>
          node === job.self ? takePieces(stage, pieces, job) : job.call(node, "takePieces", { stage, pieces }),
        ),
      );
      return {};
    },
  };
}

export function takePieces(stage: number, pieces: readonly (PackedPiece | undefined)[], job: Job): Promise<void> {
  addTo(pilesOf(stage, job), pieces, job);
  return job.makeRoom();
}

export async function* partitionRows(
  { stage, partitioning }: ScanSource & { kind: "partitions" },
  reading: Reading,
): AsyncGenerator<void> {
  const { job, effort, take } = reading;
  const pace = job.paceFor(reading.computing);
  for (const pile of pilesOf(stage, job)) {
    for await (const results of resultsOf(pile, partitioning, job, 1)) {
      for (const rows of cutRows(allRows(results.length), VECTOR_ROWS)) {
        yield* untilFull(pace.runAll([results.subset(rows)], take), reading);
        effort.rows += rows.length;
      }
    }
  }
}

async function* resultsOf(pile: Pile, partitioning: Partitioning, job: Job, depth: number): AsyncGenerator<Frame> {
  if (pile.length === 0) return;
  const { stepBytes, wholeBytes } = job.budget;
  const bytes = sumOf(pile, (piece) => piece.bytes);
  if (bytes > stepBytes && depth <= MOST_DEPTH) {
    const smaller = upTo(PILES).map((): Pile => []);
    for (const { data } of pile) {
      addTo(smaller, dealt(unpackPiece(await data.read(job)), partitioning, PILES, depth), job);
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

  const gatherer = gathererFor(partitioning);
  for (const { data } of pile) {
    gatherer.merge(unpackPiece(await data.read(job)));
    if (gatherer.bytes > wholeBytes)
      fail(
        "limit",
        `a window's partition would pass the ${inMegabytes(wholeBytes)} that a node can work on; PARTITION BY more, select fewer columns, or ${RAISE_MEMORY}`,
      );
    if (job.turnIsOver) await job.pause();
  }
  yield await job.inTurns(gatherer.finish(wholeBytes));
}

function pilesOf(stage: number, job: Job): Pile[] {
  return entryOf(
    entryOf(piles, job, () => new Map()),
    stage,
    () => upTo(PILES).map((): Pile => []),
  );
}

function addTo(own: readonly Pile[], pieces: readonly (PackedPiece | undefined)[], job: Job): void {
  for (const [i, piece] of pieces.entries())
    if (piece) own[i].push({ data: job.spillable(new Uint8Array(piece.data), BYTES), bytes: piece.bytes });
}
