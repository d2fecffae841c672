import { applySteps, expressionsIn } from "../../shared/compute/plan/steps.ts";
import { type Frame, materialize } from "../../shared/data/columns/frame.ts";
import { NO_ROWS } from "../../shared/data/columns/rows.ts";
import { concatTables, tableOfRows } from "../../shared/data/columns/table.ts";
import { noEffort } from "../../shared/wire/protocol/effort.ts";
import type { AggregationPart } from "../../shared/wire/protocol/messages.ts";
import type { Snapshots } from "../../shared/wire/protocol/scans.ts";
import { Run } from "../storage/index.ts";
import { aggregationRows } from "./aggregation-rows.ts";
import type { Reading, Stores } from "./reading.ts";
import { readRuns } from "./run-rows.ts";

export async function* snapshotRows(source: Snapshots, reading: Reading): AsyncGenerator<void> {
  const { job, isFull } = reading;
  const { parts } = source.aggregation;
  const pace = job.paceFor(reading.computing);
  for (const part of parts) {
    const id = source.ids.get(part.id);
    const run = id === undefined ? undefined : await snapshotOf(id, part, source, reading);
    if (run) await job.inTurns(readRuns([{ run, start: 0, dead: null }], source, reading, pace));
    else await readStates(part, source, reading);
    if (part !== parts.at(-1) && isFull()) yield;
  }
}

/**
 * The snapshot of a view chunk, from the cache or made anew from its states. It is never written to disk. The
 * coordinator gives one id only to readers that see the same states, so any of them can make it again.
 */
export async function snapshotOf(id: number, part: AggregationPart, source: Snapshots, stores: Stores): Promise<Run> {
  const cached = stores.runs.inMemory(id);
  if (cached) return cached;
  const tables = [tableOfRows(source.types, [])];
  await readStates(part, source, {
    ...stores,
    effort: noEffort(),
    unarranged: [],
    columns: [],
    computing: { all: [], read: [] },
    take: (frame) => tables.push(materialize(frame, source.types.length)),
    countOutput: ({ length }) => length,
    isFull: () => false,
  });
  return stores.runs.addDerived(new Run(id, concatTables(tables), NO_ROWS));
}

async function readStates(part: AggregationPart, { aggregation, output }: Snapshots, reading: Reading): Promise<void> {
  const take = (frame: Frame): void => reading.take(applySteps(output, frame));
  const computing = { all: [...expressionsIn(output), ...reading.computing.all], read: [] };
  for await (const _ of aggregationRows({ ...aggregation, parts: [part] }, { ...reading, computing, take }));
}
