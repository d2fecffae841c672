import { groupBy, sumOf } from "../../../shared/base/collections.ts";
import type { Layout } from "../../../shared/compute/layouts/layout.ts";
import type { RunSummary } from "../../../shared/wire/protocol/messages.ts";
import type { NamedLayout } from "../../../shared/wire/protocol/scans.ts";
import type { ArrayEntry, Chunk } from "../../catalog/index.ts";
import type { Members } from "../../cluster/index.ts";
import { sizedRefOf, type Transaction } from "../../storage/index.ts";
import type { Buildable } from "../catch-up.ts";
import type { Alpha } from "./alpha.ts";

/** A shorter run is not worth copying. */
const LEAST_RUN_ROWS = 8;
const MS_PER_RUN = 0.05;

export function copyBytesOf({ schema, chunks }: ArrayEntry): number {
  return storedRowsOf(chunks.values()) * (4 + 8 * (schema.dimensions.length + schema.attributes.length));
}

export function storedRowsOf(chunks: Iterable<Chunk>): number {
  return sumOf(chunks, ({ runs }) => sumOf(runs, ({ rows }) => rows));
}

/**
 * Which of an array's runs the nodes have copied into one layout. Only speed depends on this, as a run without a copy
 * is read in its stored order.
 */
export class Copy implements NamedLayout, Buildable<Chunk> {
  isFreed = false;
  private readonly runs = new Set<number>();

  constructor(
    readonly id: number,
    readonly layout: Layout,
    private readonly alpha: Alpha,
    private readonly members: Members,
  ) {}

  has({ id }: RunSummary): boolean {
    return this.runs.has(id);
  }

  lacking(chunks: Iterable<Chunk>): Chunk[] {
    if (this.layout.kind === "position") return [];
    const lacks = (run: RunSummary): boolean => run.rows >= LEAST_RUN_ROWS && !this.has(run);
    return [...chunks].flatMap((chunk) => (chunk.runs.some(lacks) ? { ...chunk, runs: chunk.runs.filter(lacks) } : []));
  }

  /** The share of the rows that need no more work. */
  coverageOf({ chunks }: ArrayEntry): number {
    return 1 - storedRowsOf(this.lacking(chunks.values())) / Math.max(1, storedRowsOf(chunks.values()));
  }

  buildMsOf({ runs }: Chunk): number {
    const { copyMsPerRow } = this.alpha;
    return sumOf(runs, ({ rows }) => MS_PER_RUN + rows * copyMsPerRow);
  }

  async build({ job }: Transaction, chunks: readonly Chunk[], isPreemptible: boolean): Promise<void> {
    const { id, layout } = this;
    const byHome = groupBy(this.isFreed ? [] : chunks, ({ home }) => home);
    const replies = await job
      .callEach("arrange", byHome, (own) => ({ id, layout, chunks: own.map(sizedRefOf), isPreemptible }))
      .finally(() => this.isFreed && this.free(chunks));
    for (const { runs, rows, ms } of replies) {
      for (const run of runs) this.runs.add(run);
      if (rows > 0) this.alpha.copying.add(ms, rows);
    }
  }

  forget(runs: readonly number[]): void {
    for (const run of runs) this.runs.delete(run);
  }

  /** Forgets the runs that are gone. Their copies went with them. */
  keepOnly({ chunks }: ArrayEntry): void {
    const live = new Set([...chunks.values()].flatMap(({ runs }) => runs.map(({ id }) => id)));
    for (const run of this.runs) if (!live.has(run)) this.runs.delete(run);
  }

  /** Has the nodes free their copies of these chunks' runs, including copies that they have not yet reported. */
  free(chunks: Iterable<Chunk>): void {
    const { members } = this;
    const runs = [...chunks].flatMap((chunk) => chunk.runs.map(({ id }) => id));
    this.runs.clear();
    this.isFreed = true;
    if (members.isWhole && this.layout.kind !== "position")
      for (const address of members.addresses) members.rpc.tell(address, "unarrange", { id: this.id, runs });
  }
}
