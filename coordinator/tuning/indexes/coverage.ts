import { groupBy, sumOf } from "../../../shared/base/collections.ts";
import type { KeySummary } from "../../../shared/compute/indexes/summary.ts";
import type { Catalog } from "../../catalog/index.ts";
import type { Members } from "../../cluster/index.ts";
import type { Transaction } from "../../storage/index.ts";
import type { Buildable } from "../catch-up.ts";
import { buildMsOf } from "./rates.ts";
import type { Site, SitePart, SiteRun } from "./site.ts";

/**
 * The coordinator keeps no more than this in the filters of one index. A run without one is ruled out only by its least
 * and greatest key.
 */
const MOST_FILTER_BYTES = 128 * 2 ** 20;

/**
 * Which runs of a site are indexed, and what is known of each. Only speed depends on it: a run that is not listed is
 * scanned.
 */
export class Coverage implements Buildable<SitePart> {
  private readonly summaries = new Map<number, KeySummary>();
  private filterBytes = 0;
  private isFreed = false;

  constructor(
    readonly site: Site,
    private readonly members: Members,
  ) {}

  of({ id }: SiteRun): KeySummary | undefined {
    return id === undefined ? undefined : this.summaries.get(id);
  }

  lacking(parts: readonly SitePart[]): SitePart[] {
    const lacks = ({ id, rows }: SiteRun): boolean => id !== undefined && rows > 0 && !this.summaries.has(id);
    return parts.flatMap((part) => (part.runs.some(lacks) ? { ...part, runs: part.runs.filter(lacks) } : []));
  }

  buildMsOf({ runs }: SitePart): number {
    return sumOf(runs, ({ rows }) => buildMsOf(this.site, rows));
  }

  /** Has each part's home index its runs. */
  async build(transaction: Transaction, parts: readonly SitePart[], isPreemptible: boolean): Promise<void> {
    const { site } = this;
    const replies = await transaction.job
      .callEach(
        "index",
        groupBy(parts, ({ home }) => home),
        (own) => ({ column: site.column, source: site.sourceOf(transaction, own), isPreemptible }),
      )
      .finally(() => this.isFreed && this.free(parts));
    for (const [id, summary] of replies.flatMap((reply) => [...reply]))
      if (!this.summaries.has(id)) this.summaries.set(id, this.kept(summary));
  }

  progressIn(catalog: Catalog): { rows: number; coveredRows: number; bytes: number } {
    const runs = this.site.partsIn(catalog).flatMap((part) => part.runs);
    const covered = runs.flatMap((run) => this.of(run) ?? []);
    return {
      rows: sumOf(runs, (run) => this.of(run)?.rows ?? run.rows),
      coveredRows: sumOf(covered, ({ rows }) => rows),
      bytes: sumOf(covered, ({ bytes, filter }) => bytes + (filter?.byteLength ?? 0)),
    };
  }

  /** Forgets all but the runs of `parts`, and has the nodes free them. */
  keepOnly(parts: readonly SitePart[]): void {
    const live = new Set(parts.flatMap(({ runs }) => runs.map(({ id }) => id)));
    const gone = [...this.summaries.keys()].filter((id) => !live.has(id));
    for (const id of gone) {
      this.filterBytes -= this.summaries.get(id)?.filter?.byteLength ?? 0;
      this.summaries.delete(id);
    }
    this.unindex(gone);
  }

  /** Has the nodes free the whole index, including any runs of `parts` that they have indexed but not yet reported. */
  free(parts: readonly SitePart[]): void {
    this.isFreed = true;
    this.keepOnly([]);
    this.unindex(parts.flatMap(({ runs }) => runs.flatMap(({ id }) => id ?? [])));
  }

  private unindex(ids: readonly number[]): void {
    const { members } = this;
    const { kind, column } = this.site;
    if (ids.length === 0 || !members.isWhole) return;
    const request = { column, runs: kind === "runs" ? ids : [], snapshots: kind === "snapshots" ? ids : [] };
    for (const address of members.addresses) members.rpc.tell(address, "unindex", request);
  }

  /** The summary as it is kept. Its filter is copied, as it would otherwise keep the whole message in memory. */
  private kept(summary: KeySummary): KeySummary {
    const filter = this.filterBytes < MOST_FILTER_BYTES ? summary.filter?.slice() : undefined;
    this.filterBytes += filter?.byteLength ?? 0;
    return { ...summary, filter };
  }
}
