import { valueAt } from "../../shared/columns/column.ts";
import { decodeTable } from "../../shared/columns/from-arrow.ts";
import { concatTables, type Table } from "../../shared/columns/table.ts";
import { allOf, call, type Expression, literal } from "../../shared/expressions/expression.ts";
import { mayHoldIn } from "../../shared/expressions/skipping.ts";
import type { MergeReply } from "../../shared/protocol/messages.ts";
import { restrictJoin } from "../sql/join-filters.ts";
import type { LiveView } from "../views/live-view.ts";
import { probeWith } from "./build.ts";
import type { Session } from "./round.ts";

/** Recomputes the groups whose `MIN` or `MAX` a slice retracted, and no others. */
export async function repairView(view: LiveView, stale: MergeReply["stale"], session: Session): Promise<void> {
  const { spec, inputs, chunks } = view;
  if (spec.anchor) {
    const anchors = inputs[spec.anchor.side];
    const copies = new Set(stale.map(({ copy }) => copy));
    const probes = chunks.all().flatMap(({ id, copy }) => (copies.has(copy) ? [anchors.get(id)] : []));
    await probeWith(probes, view, session, { probing: "stale", buckets: [], repairing: true });
    return;
  }
  // The nodes do not know which rows feed a bucket's groups, so the join is run again for the stale keys alone.
  const keys = concatTables(stale.flatMap((each) => (each.keys ? [decodeTable(each.keys)] : [])));
  const join = restrictJoin(spec.join, allOf(spec.keys.map((key, i) => isAmong(key, keys, i))) ?? literal(1, "bool"));
  const { filter } = join.inputs[0];
  const probes = [...inputs[0].all()].filter(({ bounds }) => !filter || mayHoldIn(filter, bounds));
  const buckets = chunks.buckets().map((bucket) => (stale.some(({ copy }) => copy === bucket.copy) ? bucket : null));
  await probeWith(probes, { ...view, spec: { ...spec, join } }, session, { probing: "all", buckets, repairing: true });
}

function isAmong(key: Expression, keys: Table, column: number): Expression {
  const values = new Set(Array.from({ length: keys.length }, (_, row) => valueAt(keys.columns[column], row)));
  const hasNull = values.delete(null);
  const listed: Expression = { kind: "in", args: [key], values: [...values], type: "bool" };
  return hasNull ? { kind: "or", args: [call("IS NULL", [key], "bool"), listed], type: "bool" } : listed;
}
