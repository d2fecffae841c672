import { sharedRows } from "../../shared/data/columns/rows.ts";
import type { Table } from "../../shared/data/columns/table.ts";
import { rowsOfPart } from "../../shared/data/runs/sort.ts";
import type { JoinTask, JoinWork } from "../../shared/wire/protocol/messages.ts";
import { chunkOf, liveRows, type Run } from "../storage/index.ts";
import type { Operands } from "./operands.ts";

/** For `probing: "stale"`: the rows that probe, by view copy and run. */
export type StaleRows = ReadonlyMap<number, ReadonlyMap<number, Int32Array>>;

/** The rows with which a task probes: those that gain pairs, and those that a batch removes. */
export interface ProbingRows {
  readonly gaining: readonly { readonly run: Run; readonly rows: Int32Array }[];
  readonly losing?: { readonly table: Table; readonly rows: Int32Array };
}

export function probingRowsOf(task: JoinTask, work: JoinWork, operands: Operands, stale: StaleRows): ProbingRows {
  const { probing, stride = 1, phase = 0 } = work;
  const { part } = task;
  const operand = work.operands[task.probe];
  const shareOf = ({ length }: Table, rows = sharedRows(length)): Int32Array => {
    const own = part ? rowsOfPart(rows, length, part[0], part[1]) : rows;
    return stride > 1 ? own.filter((_, i) => i % stride === phase) : own;
  };
  const from = (run: Run, rows?: Int32Array): ProbingRows["gaining"] =>
    run.table.length > 0 ? [{ run, rows: shareOf(run.table, rows) }] : [];
  if (operand.delta !== undefined) {
    const { run, removed } = operands.change(operand.delta);
    return { gaining: from(run), losing: removed && { table: removed, rows: shareOf(removed) } };
  }
  const staleByRun = stale.get(operand.target?.copy ?? 0);
  const gaining = chunkOf(operand.chunk.runs.map((id) => operands.whole(id))).flatMap((live) => {
    if (probing !== "stale") return from(live.run, liveRows(live));
    const rows = staleByRun?.get(live.run.id);
    return rows ? from(live.run.excerpt(rows)) : [];
  });
  return { gaining };
}
