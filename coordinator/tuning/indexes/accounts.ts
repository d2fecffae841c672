import { entryOf, upTo } from "../../../shared/base/collections.ts";
import { type Catalog, headingOf, millisecondsIn, type Relation, settingsOf } from "../../catalog/index.ts";
import { compileView } from "../../sql/index.ts";
import type { Read } from "../../storage/index.ts";
import type { SampledRead } from "../workload/sampled-reads.ts";
import type { Saving } from "./gain.ts";
import type { Index, Indexes } from "./indexes.ts";
import { scanMsOf } from "./rates.ts";
import type { Site } from "./site.ts";
import { inputColumnOf } from "./sites.ts";
import { whatIfs } from "./what-if.ts";

/** What an index on one site has saved recent queries, or would have. Its times are in milliseconds. */
export interface Account {
  readonly site: Site;
  readonly relation: number;
  readonly column: number;
  /** Oldest first. Savings that are close in time are added into one. */
  readonly savings: Saving[];
  queries: number;
}

/** An account holds about this many savings. */
const SAVINGS_PER_WINDOW = 256;

/**
 * Turns the reads of statements into savings: for the index that served each, and for the candidates that could have.
 */
export class Accounts {
  /** By site. */
  readonly all = new Map<string, Account>();

  constructor(
    private readonly catalog: Catalog,
    private readonly indexes: Indexes,
  ) {}

  creditUse({ coverage: { site }, relation, place }: Index, { costWithout, rowsScanned }: Read, atMs: number): void {
    this.credit(site, relation.id, place, costWithout - rowsScanned, atMs);
  }

  /**
   * Credits each index that could have served the read, unless it is complete already. One that is still being built is
   * credited as if it were complete. Returns whether any of them would have spared most of the read.
   */
  creditCandidates(read: SampledRead, takesWideRanges: boolean): boolean {
    const owner = this.ownerOf(read.array);
    if (!owner) return false;
    let isClaimed = false;
    for (const { column, cost, isWideRange } of whatIfs(read)) {
      const place = owner.columns.indexOf(column);
      if (place < 0 || (isWideRange && !takesWideRanges)) continue;
      const site = this.indexes.siteOf(owner.relation, place);
      const built = this.indexes.on(site);
      const rowsRead = built && built.name === read.index ? read.costWithout : read.rowsScanned;
      if (built?.isKeptUp || cost >= rowsRead) continue;
      this.credit(site, headingOf(owner.relation).id, place, rowsRead - cost, read.atMs);
      isClaimed ||= 2 * cost < rowsRead;
    }
    return isClaimed;
  }

  /** Forgets the savings from before `sinceMs`, and the accounts that then have none, or whose column has left its site. */
  expire(sinceMs: number): void {
    for (const [key, { savings, relation: id, column }] of this.all) {
      while (savings.length > 0 && savings[0].at < sinceMs) savings.shift();
      const relation = this.catalog.relation(id);
      if (savings.length === 0 || !relation || this.indexes.siteOf(relation, column).key !== key) this.all.delete(key);
    }
  }

  /**
   * The array with this id, or the view whose rows it stores. `columns` gives the stored column for each column of that
   * relation, or undefined for one that is computed.
   */
  private ownerOf(array: number): { relation: Relation; columns: (number | undefined)[] } | undefined {
    const { catalog } = this;
    const relation = catalog.relation(array);
    if (relation?.kind === "array") {
      const { dimensions, attributes } = relation.array.schema;
      return { relation, columns: upTo(dimensions.length + attributes.length) };
    }
    const view = catalog.namedViews.find(({ stages }) => stages.at(-1) === array);
    if (!view) return undefined;
    const { plan, output } = compileView(view, catalog);
    const columns = plan.fields.map((_, column) => inputColumnOf(column, output.steps));
    return { relation: { kind: "view", view }, columns };
  }

  private credit(site: Site, relation: number, column: number, rows: number, atMs: number): void {
    const account = entryOf(this.all, site.key, (): Account => ({ site, relation, column, savings: [], queries: 0 }));
    const { savings } = account;
    const grainMs = millisecondsIn(settingsOf(this.catalog)["indexes.window"]) / SAVINGS_PER_WINDOW;
    if (savings.length === 0 || atMs - savings[savings.length - 1].at > grainMs)
      savings.push({ at: atMs, time: 0, nodeTime: 0 });
    const nodeMs = scanMsOf(Math.max(0, rows));
    savings[savings.length - 1].nodeTime += nodeMs;
    savings[savings.length - 1].time += nodeMs / this.catalog.nodes.length;
    account.queries++;
  }
}
