import { Aggregation } from "../../shared/aggregates/aggregation.ts";
import { Groups } from "../../shared/aggregates/groups.ts";
import { type Frame, materialize } from "../../shared/columns/frame.ts";
import { sortedRows } from "../../shared/columns/order.ts";
import { concatTables, sliceRows, type Table, takeRows } from "../../shared/columns/table.ts";
import { encodeTable } from "../../shared/columns/to-arrow.ts";
import { applySteps } from "../../shared/plan/steps.ts";
import { noEffort } from "../../shared/protocol/effort.ts";
import type { ScanReply, ScanRequest } from "../../shared/protocol/messages.ts";
import { deliver } from "../flow/deliver.ts";
import { FoldSink } from "../flow/fold-sink.ts";
import type { Job } from "../job.ts";
import type { RunStore } from "../store/run-store.ts";
import type { CopyStore } from "../views/copy-store.ts";
import { readSource } from "./sources.ts";

/** A reply holds about this many rows at most. A join may find any number, so it waits until they have been taken. */
const ROWS_PER_REPLY = 262_144;

/** What a scan makes of its rows. */
interface Ending {
  add(frame: Frame): void;
  /** How many rows the next reply would hold. */
  readonly held: number;
  take(): Promise<Pick<ScanReply, "rows" | "states">>;
}

/** A node's share of a query or a build: reads or joins chunks, filters and projects the rows, and aggregates or orders them. */
export async function scan(
  { source, steps, end }: ScanRequest,
  runs: RunStore,
  copies: CopyStore,
  job: Job,
): Promise<ScanReply> {
  const ending = endingOf(end, job);
  const effort = noEffort();
  const take = (stored: Frame): void => {
    const frame = applySteps(steps, stored);
    if (frame.length > 0) ending.add(frame);
  };
  const isRepair = end.kind === "fold" && end.repairing;
  const reading = await readSource(
    source,
    { runs, copies, job, effort },
    isRepair ? (frame) => job.faults.offer(frame, 0, "a view", take) : take,
  );
  const enough = end.kind === "rows" && end.order.length === 0 ? Math.min(end.limit, ROWS_PER_REPLY) : ROWS_PER_REPLY;

  const goOn = async (): Promise<ScanReply> => {
    let isDone = false;
    do {
      isDone = reading.next().done === true;
      if (job.turnIsOver) await job.pause();
    } while (!isDone && ending.held < enough);
    const spent = { ...effort };
    Object.assign(effort, noEffort());
    return { ...(await ending.take()), effort: spent, cursor: isDone ? undefined : job.park(goOn) };
  };
  return goOn();
}

function endingOf(end: ScanRequest["end"], job: Job): Ending {
  if (end.kind === "rows") return rowsEnding(end);
  if (end.kind === "fold") {
    const sink = new FoldSink(end);
    return { held: 0, add: (frame) => sink.add(frame, 1), take: () => deliver(sink.finish(), job).then(() => ({})) };
  }
  const groups = new Groups(new Aggregation(end.aggregates));
  return {
    held: 0,
    add: (frame) => groups.addRows(frame, end.keys),
    async take() {
      const { states, size, keys } = groups;
      if (size === 0) return {};
      return {
        rows: end.keys.length > 0 ? encodeTable(keys) : undefined,
        states: { ...states, cells: states.cells.subarray(0, size * states.width) },
      };
    },
  };
}

function rowsEnding({ width, order, limit }: ScanRequest["end"] & { kind: "rows" }): Ending {
  const tables: Table[] = [];
  const ending = {
    held: 0,
    add(frame: Frame) {
      tables.push(materialize(frame, width));
      ending.held += frame.length;
    },
    async take() {
      if (tables.length === 0) return {};
      const all = concatTables(tables.splice(0));
      ending.held = 0;
      const ordered = order.length > 0 && limit < all.length;
      return { rows: encodeTable(ordered ? takeRows(all, sortedRows(all, order, limit)) : sliceRows(all, 0, limit)) };
    },
  };
  return ending;
}
