import { sumOf } from "../../../shared/base/collections.ts";
import { must } from "../../../shared/base/errors.ts";
import { roundMs } from "../../../shared/base/runtime/clock.ts";
import { indexOfName } from "../../../shared/data/schema.ts";
import type { IndexStatus } from "../../../shared/wire/protocol/api.ts";
import { inMegabytes } from "../../../shared/wire/protocol/memory.ts";
import {
  type AutomaticIndex,
  headingOf,
  millisecondsIn,
  perMs,
  type Settings,
  settingsOf,
} from "../../catalog/index.ts";
import { planOf } from "../../sql/index.ts";
import type { Context, Read } from "../../storage/index.ts";
import type { SampledRead } from "../workload/sampled-reads.ts";
import { type Account, Accounts } from "./accounts.ts";
import { type Gain, gainOf, isWorthBuilding, isWorthKeeping, type Terms } from "./gain.ts";
import type { Index, Indexes } from "./indexes.ts";
import { BYTES_PER_ROW, buildMsOf, scanMsOf } from "./rates.ts";
import type { Site } from "./site.ts";
import { defaultName } from "./statements.ts";

const DROPPED_LISTED = 50;
/**
 * A candidate takes the room of other indexes only if it gains this many times as much, or two could take turns for
 * ever.
 */
const DISPLACING = 1.5;
/** The share of the time saved by a half-built index that goes into building the rest of it. */
const REINVESTED = 0.5;

/** An automatic index, or a candidate for one, as it stands now. */
interface Appraisal {
  readonly gain: Gain;
  readonly bytes: number;
}

interface Choice {
  readonly saved: AutomaticIndex;
  /** When it was taken over from an earlier coordinator, whose queries are not known here. */
  readonly restoredMs?: number;
}

/** Decides which automatic indexes there should be. Idle time builds them. */
export class Tuner {
  private readonly accounts: Accounts;
  private readonly dropped: IndexStatus[] = [];
  private readonly choices = new WeakMap<Index, Choice>();

  constructor(
    private readonly context: Context,
    private readonly indexes: Indexes,
  ) {
    this.accounts = new Accounts(context.catalog, indexes);
    for (const saved of context.catalog.automaticIndexes) this.restore(saved);
  }

  /** What the catalog should hold of the automatic indexes. */
  get chosen(): AutomaticIndex[] {
    return this.automatic.flatMap((index) => this.choices.get(index)?.saved ?? []);
  }

  private get settings(): Settings {
    return settingsOf(this.context.catalog);
  }

  private get automatic(): Index[] {
    return this.indexes.all.filter(({ origin }) => origin === "auto");
  }

  /** Notes that an index served a read. Returns the building time that this earns the index, if it is incomplete. */
  noteUse(index: Index, read: Read): number {
    const { clock, catalog } = this.context;
    if (index.isKeptUp) this.accounts.creditUse(index, read, clock.now());
    const savedMs = scanMsOf(read.costWithout - read.rowsScanned) / catalog.nodes.length;
    return index.isKeptUp ? 0 : REINVESTED * savedMs;
  }

  /**
   * Credits a read to the indexes that could serve it, and returns whether one of them should. Wide ranges are left to
   * a layout if the array `hasLayouts`.
   */
  claims(read: SampledRead, hasLayouts: boolean): boolean {
    const { settings } = this;
    const fits = BYTES_PER_ROW * read.sample.arrayRows <= settings["indexes.budget_mb"] * 2 ** 20;
    return settings["indexes.auto"] && this.accounts.creditCandidates(read, !hasLayouts) && fits;
  }

  forget({ coverage }: Index): void {
    this.accounts.all.delete(coverage.site.key);
  }

  /**
   * Drops what is no longer worth keeping, and then begins what is worth building, the best first. Returns whether it
   * began any.
   */
  review(): boolean {
    const { settings, accounts } = this;
    const terms = termsOf(settings);
    accounts.expire(this.context.clock.now() - terms.window);
    for (const index of this.automatic) {
      const { gain } = this.appraise(index.coverage.site);
      index.gain = Math.max(Number.MIN_VALUE, this.worthOf(index, gain));
      if (!settings["indexes.auto"]) this.drop(index, "indexes.auto was turned off");
      else if (!isWorthKeeping(gain) && this.inheritedGainOf(index) === undefined)
        this.drop(index, "recent queries no longer pay for it, in time or in money");
    }
    this.makeRoom(0, Infinity, "the indexes outgrew indexes.budget_mb");
    if (!settings["indexes.auto"]) return false;

    const candidates = [...accounts.all.values()]
      .filter(({ site }) => !this.indexes.on(site))
      .map((account) => ({ account, ...this.appraise(account.site) }))
      .filter(({ gain }) => isWorthBuilding(gain))
      .sort((a, b) => b.gain.total - a.gain.total);
    return candidates.map((candidate) => this.begin(candidate.account, candidate)).includes(true);
  }

  /** Every index, and then the automatic ones that were dropped of late. */
  status(): IndexStatus[] {
    return [...this.indexes.all.map((index) => this.statusOf(index)), ...this.dropped];
  }

  /** The list is stored after the fact, so its entry may have lost its column, or its place to a user's index. */
  private restore(saved: AutomaticIndex): void {
    const {
      indexes,
      context: { catalog, clock },
    } = this;
    const relation = catalog.relation(saved.relation);
    const column = relation ? indexOfName(planOf(relation, catalog).fields, saved.column) : -1;
    if (!relation || column < 0 || indexes.named(saved.name) || indexes.on(indexes.siteOf(relation, column))) return;
    const index = indexes.add(saved.name, relation, column, "auto", saved.reason);
    index.gain = saved.gain;
    this.choices.set(index, { saved, restoredMs: clock.now() });
  }

  /** A restored index is taken to gain what it did when it was chosen, until a whole window of queries can judge it. */
  private inheritedGainOf(index: Index): number | undefined {
    const { saved, restoredMs = -Infinity } = this.choices.get(index) ?? {};
    return this.context.clock.now() - restoredMs < termsOf(this.settings).window ? saved?.gain : undefined;
  }

  private worthOf(index: Index, { total }: Gain): number {
    return Math.max(total, this.inheritedGainOf(index) ?? total);
  }

  private begin({ relation: id, column, queries }: Account, { gain, bytes }: Appraisal): boolean {
    const { catalog, log } = this.context;
    const relation = must(catalog.relation(id), "a candidate's array or view");
    const field = planOf(relation, catalog).fields[column];
    const name = this.indexes.freeName(defaultName("auto", headingOf(relation).name, field.name));
    if (!this.makeRoom(bytes, gain.total / DISPLACING, `it made room for ${name}, which gains more`)) return false;
    const reason = `it would have sped up ${queries} recent ${queries === 1 ? "query" : "queries"}, for a net gain then of ${Math.round(gain.time)} ms`;
    const index = this.indexes.add(name, relation, column, "auto", reason);
    index.gain = gain.total;
    this.choices.set(index, { saved: { name, relation: id, column: field.name, reason, gain: gain.total } });
    const earlier = this.dropped.findIndex((other) => other.name === name);
    if (earlier >= 0) this.dropped.splice(earlier, 1);
    log.info(`building the index ${name}, of about ${inMegabytes(bytes)}, as ${reason}`);
    return true;
  }

  /**
   * Drops the indexes that gain least until `bytes` more fit the budget. Returns false, and drops none, if that is
   * impossible or they together gain more than `mostGain`.
   */
  private makeRoom(bytes: number, mostGain: number, reason: string): boolean {
    const held = this.automatic
      .map((index) => {
        const { gain, bytes } = this.appraise(index.coverage.site);
        return { index, bytes, worth: this.worthOf(index, gain) };
      })
      .sort((a, b) => b.worth - a.worth);
    const isOver = (): boolean =>
      bytes + sumOf(held, (each) => each.bytes) > this.settings["indexes.budget_mb"] * 2 ** 20;
    const leaving: typeof held = [];
    while (held.length > 0 && isOver()) leaving.push(...held.splice(-1));
    if (isOver() || sumOf(leaving, ({ worth }) => Math.max(0, worth)) > mostGain) return false;
    for (const { index } of leaving) this.drop(index, reason);
    return true;
  }

  private drop(index: Index, reason: string): void {
    this.dropped.unshift({ ...this.statusOf(index), state: "dropped", coverage: 0, bytes: 0, reason });
    this.dropped.splice(DROPPED_LISTED);
    this.indexes.remove(index);
    this.context.log.info(`dropped the index ${index.name}, as ${reason}`);
  }

  private appraise(site: Site): Appraisal {
    const { catalog, clock } = this.context;
    const runs = site.partsIn(catalog).flatMap((part) => part.runs);
    const bytes = BYTES_PER_ROW * sumOf(runs, ({ rows }) => rows);
    const nodeTime = sumOf(runs, ({ rows }) => buildMsOf(site, rows));
    const outlay = { time: nodeTime / catalog.nodes.length, nodeTime, gigabytes: bytes / 2 ** 30 };
    const savings = this.accounts.all.get(site.key)?.savings ?? [];
    return { gain: gainOf(savings, outlay, clock.now(), termsOf(this.settings)), bytes };
  }

  private statusOf({ name, relation, column, origin, coverage, reason, uses }: Index): IndexStatus {
    const { rows, coveredRows, bytes } = coverage.progressIn(this.context.catalog);
    const { gain } = this.appraise(coverage.site);
    return {
      name,
      relation: relation.name,
      column,
      origin,
      bytes,
      uses,
      reason,
      state: coveredRows < rows ? "building" : "ready",
      coverage: rows > 0 ? coveredRows / rows : 1,
      timeGainMs: roundMs(gain.time),
      moneyGain: gain.money,
      gain: gain.total,
    };
  }
}

/**
 * The terms, with a millisecond as the quantum. Its length does not affect the gains, as builds use time that is
 * already paid for.
 */
function termsOf(settings: Settings): Terms {
  return {
    alpha: settings["indexes.alpha"],
    fading: millisecondsIn(settings["indexes.fading"]),
    window: millisecondsIn(settings["indexes.window"]),
    nodePrice: perMs(settings["price.node_hour"]),
    storagePrice: perMs(settings["price.gb_hour"]),
  };
}
