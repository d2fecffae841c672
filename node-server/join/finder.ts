import { entryOf } from "../../shared/base/collections.ts";
import type { Computing } from "../../shared/compute/plan/pace.ts";
import { Sizing } from "../../shared/compute/plan/sizing.ts";
import type { Factor } from "../../shared/compute/shapes/neighbourhood.ts";
import { otherSide, type Side } from "../../shared/compute/shapes/shape.ts";
import type { Table } from "../../shared/data/columns/table.ts";
import type { Effort } from "../../shared/wire/protocol/effort.ts";
import type { JoinWork } from "../../shared/wire/protocol/messages.ts";
import type { Job } from "../jobs/index.ts";
import type { LiveRun } from "../storage/index.ts";
import { Matcher } from "./matcher.ts";
import type { Collector } from "./pairs.ts";
import type { Probe } from "./probe.ts";
import { classesOf, StoredClasses } from "./size-classes.ts";
import type { Windows } from "./windows.ts";

/** As `Matcher.match`, for some probing rows and one of a chunk's runs. */
export type Match = (stored: LiveRun, collector: Collector, mirrored?: Collector) => Iterable<number>;

/** Readies some probing rows to search a chunk. Undefined if none of them comes near it. */
export type Aim = (chunk: readonly LiveRun[]) => Match | undefined;

/** Gives each search its matcher. With sizes by row, each class of probing rows has one for each class of stored rows. */
export class Finder {
  /** For the join's shapes as they are. */
  readonly matcher: Matcher;
  private readonly sized?: { readonly sizing: Sizing; readonly stored: readonly StoredClasses[] };
  private readonly matchers = new Map<readonly Factor[], Matcher>();

  constructor(
    private readonly work: JoinWork,
    private readonly computing: Computing,
    private readonly job: Job,
    private readonly effort: Effort,
  ) {
    this.matcher = new Matcher(work, computing, job, effort);
    if (!work.join.sizes) return;
    const sizing = new Sizing(work.join, work.mirrored);
    this.sized = { sizing, stored: ([0, 1] as const).map((side) => new StoredClasses(sizing, side, work.join)) };
  }

  /** The rows must be `passing`. */
  aim(table: Table, side: Side, rows: Int32Array): Aim {
    const { matcher, sized } = this;
    this.effort.rows += rows.length;
    if (!sized) {
      const probe = matcher.probe(table, side, rows);
      return (chunk) => {
        const blocks = matcher.reaching(probe, chunk);
        return blocks.length > 0 ? (...into) => matcher.match(probe, blocks, ...into) : undefined;
      };
    }
    const classes = classesOf(sized.sizing, side, table, rows).map((own) => ({
      ...own,
      probes: new Map<Matcher, Probe>(),
    }));
    const matcherFor = this.matcherFor.bind(this);
    return (chunk) => {
      const reaching = new Map<Probe, Windows[]>();
      return function* (stored, collector, mirrored) {
        for (const selection of sized.stored[otherSide(side)].of(stored.run)) {
          for (const { rows: own, spans, probes } of classes) {
            const factors = sized.sizing.factorsFor(side, spans, selection.spans);
            if (!factors) continue;
            const bounded = matcherFor(factors);
            const probe = entryOf(probes, bounded, () => bounded.probe(table, side, own));
            const blocks = entryOf(reaching, probe, () => bounded.reaching(probe, chunk));
            if (blocks.length > 0) yield* bounded.match(probe, blocks, stored, collector, mirrored, selection);
          }
        }
      };
    };
  }

  private matcherFor(factors: readonly Factor[]): Matcher {
    const { work, computing, job, effort } = this;
    const create = (): Matcher => new Matcher({ ...work, join: { ...work.join, factors } }, computing, job, effort);
    return entryOf(this.matchers, factors, create);
  }
}
