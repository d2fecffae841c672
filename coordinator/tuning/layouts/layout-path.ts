import { sumOf } from "../../../shared/base/collections.ts";
import { columnsIn, conjunctsOf } from "../../../shared/compute/expressions/expression.ts";
import { limitsBlocks } from "../../../shared/compute/layouts/blocks.ts";
import { columnsOfLayout } from "../../../shared/compute/layouts/layout.ts";
import { passesOf, sizeOf } from "../../execution/index.ts";
import type { Access, AccessPath, StoredScan, Transaction } from "../../storage/index.ts";
import { catchUp } from "../catch-up.ts";
import type { Samples } from "../workload/samples.ts";
import { storedRowsOf } from "./copy.ts";
import { shareOfBlocks } from "./costs.ts";
import { describeLayout } from "./describe.ts";
import type { Layouts } from "./layouts.ts";

/** The share of a copy that a scan is assumed to read, until the array has a sample. */
const GUESSED_SHARE = 0.25;
/** No estimate is trusted below this, as it decides how much one request asks for. */
const LEAST_SHARE = 0.02;

/** Offers a scan of an array the copy in its layout, if the scan's condition limits that layout's columns. */
export class LayoutPath implements AccessPath {
  constructor(
    private readonly layouts: Layouts,
    private readonly samples: Samples,
    /** Called when a node reports that it no longer has the copies of some runs. */
    private readonly onLoss: () => void,
  ) {}

  async offers(transaction: Transaction, scan: StoredScan): Promise<Access[]> {
    const { source, condition, chunks } = scan;
    if (source.kind !== "array" || !condition) return [];
    const origin = transaction.snapshot.origins.get(source.array);
    const own = this.layouts.of(origin ?? source.array);
    const columns = own ? columnsOfLayout(own.current.layout) : [];
    const limits = conjunctsOf(condition).filter((part) => columnsIn(part).some((column) => columns.includes(column)));
    if (!own || own.current.isFreed || !limits.some(limitsBlocks)) return [];

    const { current: copy, array } = own;
    // A reader from before the array gained a column cannot use a layout by that column.
    if (columns.some((column) => column >= transaction.snapshot.chunksOf(source.array).width)) return [];
    if (origin === undefined) await catchUp(copy, chunks, transaction);

    const sample = this.samples.find(array.id);
    const share = Math.max(LEAST_SHARE, sample ? shareOfBlocks(sample, copy.layout, condition) : GUESSED_SHARE);
    const copied = new Map(chunks.map(({ id, runs }) => [id, runs.filter((run) => copy.has(run))]));
    const rows = new Map(
      chunks.map((chunk) => {
        const copiedShare = sumOf(copied.get(chunk.id) ?? [], (run) => run.rows) / Math.max(1, storedRowsOf([chunk]));
        return [chunk.id, sizeOf(chunk) * (1 - copiedShare * (1 - share))];
      }),
    );
    const extrasFor = (ids: readonly number[]) => {
      const runs = new Set(ids.flatMap((id) => copied.get(id) ?? []).map(({ id }) => id));
      return { arranged: { id: copy.id, layout: copy.layout, runs } };
    };
    const passes = () => passesOf(transaction.snapshot, scan, { rows, extrasFor });
    const hear: Access["hear"] = ({ unarranged }) => {
      copy.forget(unarranged);
      if (unarranged.length > 0) this.onLoss();
    };
    const description = `in the layout ${describeLayout(copy.layout, array)}`;
    return [{ cost: sumOf(rows.values(), (cost) => cost), description, usesLayout: true, passes, hear }];
  }
}
