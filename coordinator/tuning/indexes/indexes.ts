import { sumOf } from "../../../shared/base/collections.ts";
import { must } from "../../../shared/base/errors.ts";
import { indexOfName } from "../../../shared/data/schema.ts";
import { type Catalog, headingOf, type Relation } from "../../catalog/index.ts";
import { planOf } from "../../sql/index.ts";
import type { Database, Transaction } from "../../storage/index.ts";
import type { IdleTask, IdleTaskSource } from "../idle/idler.ts";
import { Coverage } from "./coverage.ts";
import type { Site } from "./site.ts";
import { siteOf } from "./sites.ts";
import { SnapshotIds } from "./snapshot-site.ts";

export interface Index {
  readonly name: string;
  readonly relation: { readonly id: number; readonly name: string };
  readonly column: string;
  /** That column's place in the relation. */
  readonly place: number;
  readonly origin: "user" | "auto";
  /** Shared by the indexes on one site. */
  readonly coverage: Coverage;
  /** Why it was built. */
  readonly reason: string;
  /** The id of a user's index in the catalog, once its definition has been committed. */
  id?: number;
  /**
   * Whether a query may index the runs that are lacking. True for a user's index, and once any other has been complete.
   */
  isKeptUp: boolean;
  /** What idle time spent on it is worth. */
  gain: number;
  /** The statements that it has served. */
  uses: number;
}

/** A user's index is worth more than any that the tuner could want. */
const USER_GAIN = 1e3;

/** The indexes that there are: those that users have made or are making, and the tuner's. */
export class Indexes implements IdleTaskSource {
  /** Users' indexes come before automatic ones. */
  all: readonly Index[] = [];
  private readonly snapshots: SnapshotIds;

  constructor(private readonly database: Database) {
    this.snapshots = new SnapshotIds(database.context);
    this.follow();
  }

  private get catalog(): Catalog {
    return this.database.context.catalog;
  }

  named(name: string): Index | undefined {
    return this.all[indexOfName(this.all, name)];
  }

  /** The first of the indexes on a site. */
  on({ key }: Site): Index | undefined {
    return this.all.find(({ coverage }) => coverage.site.key === key);
  }

  /** `wanted`, or if that is taken, the same with a number. */
  freeName(wanted: string): string {
    let name = wanted;
    for (let number = 2; this.named(name); number++) name = `${wanted}${number}`;
    return name;
  }

  siteOf(relation: Relation, column: number): Site {
    return siteOf(relation, column, this.catalog, this.snapshots);
  }

  /** Adds an index. It replaces any automatic index on the same site, and takes over what that one has built. */
  add(name: string, relation: Relation, column: number, origin: Index["origin"], reason: string): Index {
    const site = this.siteOf(relation, column);
    const coverage = this.on(site)?.coverage ?? new Coverage(site, this.database.members);
    const isUsers = origin === "user";
    const index: Index = {
      name,
      origin,
      coverage,
      reason,
      isKeptUp: isUsers,
      gain: isUsers ? USER_GAIN : 0,
      relation: headingOf(relation),
      place: column,
      uses: 0,
      column: planOf(relation, this.catalog).fields[column].name,
    };
    const others = this.all.filter((other) => other.origin === "user" || other.coverage !== coverage);
    this.all = [...others, index].sort((a, b) => Number(a.origin === "auto") - Number(b.origin === "auto"));
    return index;
  }

  remove(index: Index): void {
    this.all = this.all.filter((other) => other !== index);
    if (this.all.every(({ coverage }) => coverage !== index.coverage))
      index.coverage.free(index.coverage.site.partsIn(this.catalog));
  }

  /** To be called before any reader can see the commit. */
  committed(transaction: Transaction): void {
    this.snapshots.committed(transaction);
    this.follow();
  }

  /** A task for each part that has runs yet to be indexed. Runs that no longer exist are forgotten on the way. */
  tasks(): IdleTask[] {
    return this.all.flatMap((index) => {
      const { coverage } = index;
      if (this.all.find((other) => other.coverage === coverage) !== index) return [];
      const parts = coverage.site.partsIn(this.catalog);
      coverage.keepOnly(parts);
      const lacking = coverage.lacking(parts);
      index.isKeptUp ||= lacking.length === 0;
      const work: IdleTask["work"] = (transaction, ids, isPreemptible) => {
        const now = coverage.site.partsIn(transaction.context.catalog);
        return coverage.build(transaction, coverage.lacking(now.filter(({ id }) => ids.has(id))), isPreemptible);
      };
      // A chunk spares each query its own rows, so its share of the gain follows its size.
      const wholeMs = sumOf(parts, (part) => coverage.buildMsOf(part));
      return lacking.map((part) => {
        const ms = coverage.buildMsOf(part);
        return { node: part.home, ms, gain: (index.gain * ms) / wholeMs, part: part.id, work };
      });
    });
  }

  /** Brings the list into step with the catalog. */
  private follow(): void {
    const { catalog } = this;
    for (const index of this.all) {
      const isDefined = catalog.indexes.some(({ id }) => id === index.id) || index.id === undefined;
      const relation = catalog.relation(index.relation.id);
      const site = relation && this.siteOf(relation, index.place);
      // A change of type gives a column another site. A user's index is then added again below.
      const hasSite = site?.key === index.coverage.site.key && site.type === index.coverage.site.type;
      if (!isDefined || !hasSite) this.remove(index);
    }
    for (const { id, name, relation: owner, column } of catalog.indexes) {
      if (this.all.some((index) => index.id === id)) continue;
      const relation = must(catalog.relation(owner), "an index's array or view");
      const made = this.all.find((index) => index.name === name && index.origin === "user");
      const place = indexOfName(planOf(relation, catalog).fields, column);
      (made ?? this.add(name, relation, place, "user", MADE_BY_USER)).id = id;
    }
  }
}

export const MADE_BY_USER = "made by CREATE INDEX";
