import { entryOf, largestOf, sumOf } from "../../../shared/base/collections.ts";
import type { BatchResult } from "../../../shared/wire/protocol/api.ts";
import { liveRowsOf } from "../../catalog/index.ts";
import type { Transaction } from "../../storage/index.ts";
import type { Profile } from "../events.ts";

/** Chunks are forgotten once so many batches have not searched them. */
const LONGEST_GAP = 100;

type Whole = Pick<Profile, "chunks" | "pairs" | "reused" | "reuseGap" | "hottest">;

/** Sums up what each batch did, for comparing it with others. */
export class Profiles {
  /** For each array: how many batches it has had, and for each chunk the number of the last batch that searched it. */
  private readonly searched = new Map<number, { count: number; readonly last: Map<number, number> }>();
  /** The batches of a group have one transaction, which is summed up once. */
  private readonly wholes = new WeakMap<Transaction, Whole>();

  /** `share` is the batch's part in the transaction's work. */
  of(transaction: Transaction, array: number, { version, rows, report }: BatchResult, share: number): Profile {
    const { ledger, largestSlice } = transaction.profile;
    const whole = entryOf(this.wholes, transaction, () => ({
      chunks: transaction.writes.touched.get(array)?.size ?? 0,
      pairs: sumOf(ledger.uses.values(), ({ counted }) => counted.pairs),
      ...this.reuseIn(transaction, array),
      hottest: hottestIn(transaction, array),
    }));
    return {
      version,
      stepsMs: report.stepsMs,
      nodes: report.nodes.map(({ id, cpuMs, bytesSent }, node) => {
        return { id, cpuMs, bytesSent, work: Math.round(share * (ledger.measured[node]?.spent.join.amount ?? 0)) };
      }),
      slices: Math.ceil(rows / Math.max(1, largestSlice)),
      moved: report.chunksMoved,
      ...whole,
      chunks: Math.ceil(share * whole.chunks),
      pairs: Math.round(share * whole.pairs),
    };
  }

  private reuseIn({ profile: { ledger }, context }: Transaction, array: number): Pick<Profile, "reused" | "reuseGap"> {
    const own = entryOf(this.searched, array, () => ({ count: 0, last: new Map() }));
    const count = ++own.count;
    const workByGap = new Float64Array(LONGEST_GAP + 1);
    let total = 0;
    for (const [chunk, { counted }] of ledger.uses) {
      const gap = count - (own.last.get(chunk) ?? -Infinity);
      if (gap <= LONGEST_GAP) workByGap[gap] += counted.work;
      total += counted.work;
      own.last.set(chunk, count);
    }
    if (count % LONGEST_GAP === 1) {
      for (const [chunk, last] of own.last) if (count - last > LONGEST_GAP) own.last.delete(chunk);
      for (const id of this.searched.keys()) if (!context.catalog.arrays.has(id)) this.searched.delete(id);
    }
    const reused = sumOf(workByGap, (work) => work);
    let below = 0;
    return {
      reused: hundredths(reused / (total || 1)),
      reuseGap: workByGap.findIndex((work) => (below += work) >= reused / 2),
    };
  }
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
  return { array: array.name, chunk: chunk.id, share: hundredths(share), rows, othersRows };
}

function hundredths(share: number): number {
  return Math.round(100 * share) / 100;
}
