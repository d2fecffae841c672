import { entryOf, indexes as upTo } from "../../shared/collections.ts";
import { columnsIn } from "../../shared/expressions/expression.ts";
import { expressionsOf } from "../../shared/plan/fold-spec.ts";
import { type Catalog, headingOf, type Relation } from "../catalog/catalog.ts";
import { leadingArray } from "../dataflow/stages.ts";
import type { Read } from "../query/access.ts";
import { followsRows, stepsFromArray } from "../query/stored-scan.ts";
import { compileView } from "../sql/compile-view.ts";
import type { Samples } from "../workload/samples.ts";
import type { Saving } from "./gain.ts";
import type { Indexes } from "./indexes.ts";
import { needOf } from "./need.ts";
import { scanMsOf } from "./rates.ts";
import type { Site } from "./site.ts";
import { inputColumnOf } from "./sites.ts";
import { costWithIndex } from "./what-if.ts";

/** What an index on one site has saved recent queries, or would have. Its times are in milliseconds. */
export interface Account {
  readonly site: Site;
  readonly relation: number;
  readonly column: number;
  /** Oldest first. Those that are close in time are taken together. */
  readonly savings: Saving[];
  queries: number;
}

/** A scan of fewer rows than this has nothing to gain. */
const LEAST_ROWS = 4096;
/** So many reads may wait for their array's sample. */
const MOST_WAITING = 256;

/** Turns the reads of statements into savings: for the index that served each, and for the candidates that could have. */
export class Accounts {
  /** By site. */
  readonly all = new Map<string, Account>();
  private waiting: { readonly read: Read; readonly atMs: number }[] = [];

  constructor(
    private readonly catalog: Catalog,
    private readonly indexes: Indexes,
    private readonly samples: Samples,
  ) {}

  /** `grainMs` is how close in time two savings must be to count as one. */
  enter(read: Read, atMs: number, grainMs: number, findsCandidates: boolean): void {
    const index = read.index === undefined ? undefined : this.indexes.named(read.index);
    // One that is still being built is credited as a candidate, with all that it will save.
    if (index?.isKeptUp) {
      const account = entryOf(this.all, index.coverage.site.key, () =>
        newAccount(index.coverage.site, index.relation.id, index.place),
      );
      this.credit(account, read.costWithout - read.rowsScanned, atMs, grainMs);
    }
    if (
      findsCandidates &&
      (index?.isKeptUp === false || read.rowsScanned >= LEAST_ROWS) &&
      this.waiting.length < MOST_WAITING
    )
      this.waiting.push({ read, atMs });
  }

  /** Credits the candidates of the reads whose samples are there. */
  settle(grainMs: number): void {
    this.waiting = this.waiting.filter(({ read, atMs }) => !this.creditCandidates(read, atMs, grainMs));
  }

  /** Forgets the savings from before `sinceMs`, and the accounts that then have none. */
  expire(sinceMs: number): void {
    for (const [key, { savings, relation }] of this.all) {
      while (savings.length > 0 && savings[0].at < sinceMs) savings.shift();
      if (savings.length === 0 || !this.catalog.relation(relation)) this.all.delete(key);
    }
  }

  /** False if it must wait. */
  private creditCandidates(read: Read, atMs: number, grainMs: number): boolean {
    const { source, steps: own, end } = read.scan;
    const array = leadingArray(source);
    const steps = stepsFromArray(source, own);
    const owner = array === undefined ? undefined : this.ownerOf(array);
    if (array === undefined || !owner || !steps || !followsRows(source)) return true;

    const ordering =
      end.kind === "rows" ? end.order.map(({ column }) => column) : expressionsOf(end).flatMap(columnsIn);
    const columns = [
      ...(read.scan.condition ? columnsIn(read.scan.condition) : []),
      ...ordering.flatMap((column) => inputColumnOf(column, steps) ?? []),
    ];
    for (const column of new Set(columns)) {
      const place = owner.columns.indexOf(column);
      const need = place < 0 ? undefined : needOf(column, steps, end);
      if (!need || (need.own.length === 0 && !need.first)) continue;
      const site = this.indexes.siteOf(owner.relation, place);
      const built = this.indexes.all.find(({ coverage }) => coverage.site.key === site.key);
      if (built?.isKeptUp) continue;
      const sample = this.samples.of(array);
      if (!sample || column >= sample.table.columns.length) return false;
      const rowsRead = built && built.name === read.index ? read.costWithout : read.rowsScanned;
      const spared = rowsRead - costWithIndex(read.scan, column, need, sample);
      if (spared > 0)
        this.credit(
          entryOf(this.all, site.key, () => newAccount(site, headingOf(owner.relation).id, place)),
          spared,
          atMs,
          grainMs,
        );
    }
    return true;
  }

  /** The array with this id, or the view whose rows it stores, and for each of that one's columns the stored column. */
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
    return {
      relation: { kind: "view", view },
      columns: plan.fields.map((_, column) => inputColumnOf(column, output.steps)),
    };
  }

  private credit(account: Account, rows: number, atMs: number, grainMs: number): void {
    const { savings, site } = account;
    if (savings.length === 0 || atMs - savings[savings.length - 1].at > grainMs)
      savings.push({ at: atMs, time: 0, nodeTime: 0 });
    const nodeMs = scanMsOf(site, Math.max(0, rows));
    savings[savings.length - 1].nodeTime += nodeMs;
    savings[savings.length - 1].time += nodeMs / this.catalog.nodes.length;
    account.queries++;
  }
}

function newAccount(site: Site, relation: number, column: number): Account {
  return { site, relation, column, savings: [], queries: 0 };
}
