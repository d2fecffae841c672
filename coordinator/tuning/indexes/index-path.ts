import { sumOf } from "../../../shared/base/collections.ts";
import type { Expression } from "../../../shared/compute/expressions/expression.ts";
import { type HashedSought, soughtBy } from "../../../shared/compute/indexes/sought.ts";
import type { Chunk } from "../../catalog/index.ts";
import type { Access, AccessPath, StoredScan, Transaction } from "../../storage/index.ts";
import { catchUp } from "../catch-up.ts";
import type { Index, Indexes } from "./indexes.ts";
import { type Need, needOf } from "./need.ts";
import { keyOfRunSite } from "./run-site.ts";
import { Search } from "./search.ts";
import type { SitePart, SiteScan } from "./site.ts";

/** What a chunk adds to a request, in rows. */
const PART_COST = 16;

/** Offers a scan each index that could serve it. */
export class IndexPath implements AccessPath {
  constructor(private readonly indexes: Indexes) {}

  follow(transaction: Transaction): void {
    this.indexes.committed(transaction);
  }

  async offers(transaction: Transaction, scan: StoredScan): Promise<Access[]> {
    const offers: Access[] = [];
    for (const index of this.indexes.all) {
      const { site } = index.coverage;
      const seen = site.seenFrom(transaction, scan);
      const need = seen && needOf(site.column, seen.steps, scan.end);
      if (!seen || !need) continue;
      const parts = seen.parts();
      if (index.isKeptUp && seen.isCurrent) await catchUp(index.coverage, parts, transaction);
      const access = accessBy(index, need, seen, parts);
      if (access) offers.push(access);
    }
    return offers;
  }

  prune(transaction: Transaction, array: number, condition: Expression, chunks: Chunk[]): Chunk[] {
    let left = chunks;
    for (const { name, coverage } of this.indexes.all) {
      const { key, column } = coverage.site;
      const sought = key === keyOfRunSite(array, column) ? soughtBy(condition, column) : undefined;
      if (!sought) continue;
      const search = new Search({ sought });
      const mayHold = left.filter(({ runs }) =>
        runs.some((run) => {
          const summary = coverage.of(run);
          return run.rows > 0 && (!summary || search.in(summary)?.cost !== 0);
        }),
      );
      if (mayHold.length < left.length) transaction.profile.indexesUsed.add(name);
      left = mayHold;
    }
    return left;
  }
}

/** Plans and prices a scan through an index. Undefined if the index would help in no run. */
function accessBy(
  { name, coverage }: Index,
  need: Need,
  seen: SiteScan,
  parts: readonly SitePart[],
): Access | undefined {
  const search = new Search(need);
  const rows = new Map<number, number>();
  const sought = new Map<number, [run: number, sought: HashedSought][]>();
  let [isHelping, scanned] = [false, 0];
  for (const part of parts) {
    const own: [number, HashedSought][] = [];
    let cost = 0;
    for (const run of part.runs) {
      const summary = coverage.of(run);
      const found = summary && search.in(summary);
      if (found && run.id !== undefined) own.push([run.id, found.sought]);
      cost += found?.cost ?? summary?.rows ?? run.rows;
      if (!summary && run.rows > 0) scanned++;
    }
    isHelping ||= own.length > 0;
    if (cost === 0) continue;
    rows.set(part.id, cost + PART_COST);
    sought.set(part.id, own);
  }
  if (!isHelping) return undefined;

  const { first } = need;
  const { column } = coverage.site;
  const extrasFor = (ids: readonly number[]) => ({
    seeking: { column, first, runs: new Map(ids.flatMap((id) => sought.get(id) ?? [])) },
  });
  const purpose = first ? "for the first rows " : "";
  const rest = scanned > 0 ? `; it has yet to cover ${scanned} runs` : "";
  return {
    cost: sumOf(rows.values(), (cost) => cost),
    index: name,
    description: `by the index ${name} (${purpose}in ${rows.size} chunks${rest})`,
    ...seen.narrowedBy({ rows, extrasFor }),
  };
}
