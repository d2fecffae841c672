import { entryOf, largestOf, sumOf } from "../../../shared/base/collections.ts";
import type { BatchResult } from "../../../shared/wire/protocol/api.ts";
import { liveRowsOf } from "../../catalog/index.ts";
import type { Transaction } from "../../storage/index.ts";
import type { Profile } from "../events.ts";

/** The batches of a group have one transaction, which is summed up once. */
const wholes = new WeakMap<Transaction, Pick<Profile, "chunks" | "pairs" | "hottest">>();

/** Sums up what a batch did, for comparing it with others. `share` is its part in the transaction's work. */
export function profileOf(transaction: Transaction, array: number, batch: BatchResult, share: number): Profile {
  const { version, rows, report } = batch;
  const { ledger, largestSlice } = transaction.profile;
  const { chunks, pairs, hottest } = entryOf(wholes, transaction, () => ({
    chunks: transaction.writes.touched.get(array)?.size ?? 0,
    pairs: sumOf(ledger.uses.values(), ({ counted }) => counted.pairs),
    hottest: hottestIn(transaction, array),
  }));
  return {
    version,
    stepsMs: report.stepsMs,
    nodes: report.nodes.map(({ id, cpuMs, bytesSent }, node) => {
      return { id, cpuMs, bytesSent, work: Math.round(share * (ledger.measured[node]?.spent.join.amount ?? 0)) };
    }),
    slices: Math.ceil(rows / Math.max(1, largestSlice)),
    chunks: Math.ceil(share * chunks),
    pairs: Math.round(share * pairs),
    hottest,
  };
}

/** The chunk that had most of a batch's join work or, if the batch joined nothing, most of its rows. */
function hottestIn(transaction: Transaction, changed: number): Profile["hottest"] {
  const { writes, context, job } = transaction;
  const { ledger } = transaction.profile;
  const { catalog } = context;
  const rowsBrought = (id: number): number =>
    sumOf(catalog.arrays.get(changed)?.chunks.get(id)?.runs ?? [], (run) => (run.id > job.id ? run.rows : 0));
  const loads =
    ledger.uses.size > 0
      ? [...ledger.uses].map(([id, { array, counted }]) => ({ id, array, load: counted.work }))
      : [...(writes.touched.get(changed) ?? [])].map((id) => ({ id, array: changed, load: rowsBrought(id) }));
  const top = largestOf(loads, ({ load }) => load);
  const array = top && catalog.arrays.get(top.array);
  const chunk = top && array?.chunks.get(top.id);
  if (!top?.load || !chunk || array?.name === undefined) return undefined;
  const [share, rows] = [top.load / sumOf(loads, ({ load }) => load), liveRowsOf(chunk)];
  const arrayRows = context.workspaces.get(array.id)?.chunks.rows ?? sumOf(array.chunks.values(), liveRowsOf);
  const others = array.chunks.size - 1;
  const othersRows = others > 0 ? Math.round((arrayRows - rows) / others) : undefined;
  return { array: array.name, chunk: chunk.id, share: Math.round(100 * share) / 100, rows, othersRows };
}
