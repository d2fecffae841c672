import { sumOf } from "../../../shared/base/collections.ts";
import type { DataType } from "../../../shared/data/types.ts";
import type { IndexRequest } from "../../../shared/wire/protocol/tuning.ts";
import type { Catalog } from "../../catalog/index.ts";
import { followsRows, passesOf, stepsFromArray } from "../../execution/index.ts";
import { leadingArray } from "../../sql/index.ts";
import type { StoredScan, Transaction } from "../../storage/index.ts";
import type { Site, SitePart, SiteScan } from "./site.ts";

export function keyOfRunSite(array: number, column: number): string {
  return `array ${array}, column ${column}`;
}

/**
 * A column of an array or a materialisation. Its index serves the aggregations that are anchored to that array too, as
 * their states follow its rows.
 */
export class RunSite implements Site {
  readonly kind = "runs";
  readonly key: string;

  constructor(
    private readonly array: number,
    readonly column: number,
    readonly type: DataType,
  ) {
    this.key = keyOfRunSite(array, column);
  }

  partsIn({ arrays }: Catalog): SitePart[] {
    return [...(arrays.get(this.array)?.chunks.values() ?? [])];
  }

  seenFrom(transaction: Transaction, scan: StoredScan): SiteScan | undefined {
    const { source, chunks } = scan;
    const read = leadingArray(source) ?? -1;
    const isRead = (transaction.snapshot.origins.get(read) ?? read) === this.array && followsRows(source);
    const steps = isRead ? stepsFromArray(source, scan.steps) : undefined;
    if (!steps) return undefined;
    return {
      steps,
      isCurrent: read === this.array,
      parts: () => chunks,
      narrowedBy: (narrowing) => ({ passes: () => passesOf(transaction.snapshot, scan, narrowing) }),
    };
  }

  sourceOf({ context }: Transaction, parts: readonly SitePart[]): IndexRequest["source"] {
    const stored = context.catalog.array(this.array).chunks;
    const chunks = parts.map(({ id, home, runs: wanted }) => {
      const { runs = [], columns } = stored.get(id) ?? {};
      const own = runs.filter((run) => wanted.some((each) => each.id === run.id));
      return { runs: own.map((run) => run.id), home, columns, bytes: sumOf(own, ({ bytes }) => bytes) };
    });
    return { kind: "runs", chunks };
  }
}
