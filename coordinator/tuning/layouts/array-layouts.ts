import { sumOf } from "../../../shared/base/collections.ts";
import { asArrayViewError } from "../../../shared/base/errors.ts";
import { seededRandom } from "../../../shared/base/runtime/random.ts";
import { allOf, conjunctsOf, type Expression } from "../../../shared/compute/expressions/expression.ts";
import { limitsBlocks } from "../../../shared/compute/layouts/blocks.ts";
import { BY_POSITION, type Layout } from "../../../shared/compute/layouts/layout.ts";
import { fieldsOf } from "../../../shared/data/schema.ts";
import { type ArrayEntry, liveRowsOf, settingsOf } from "../../catalog/index.ts";
import type { Database, Read, StoredScan } from "../../storage/index.ts";
import type { IdleTask } from "../idle/idler.ts";
import type { SampledRead } from "../workload/sampled-reads.ts";
import { Alpha } from "./alpha.ts";
import { Copy } from "./copy.ts";
import { queryOf } from "./costs.ts";
import { describeLayout } from "./describe.ts";
import { Manager } from "./manager.ts";

/** Batches never stop adding runs, so the switch does not wait for the last of them. */
const LEAST_COVERAGE = 0.95;
const LEAST_TIMED_ROWS = 100_000;
/**
 * What copying an array is worth, beside the gains of indexes. New runs of the current layout come before the next
 * layout.
 */
const GAIN = { current: 1, next: 1e-3 };

/** One array's layout, the next if it is being reorganised, and the manager that chooses. */
export class ArrayLayouts {
  readonly alpha = new Alpha(() => fieldsOf(this.array.schema).length);
  current: Copy;
  next?: Copy;
  manager: Manager;
  /** The conditions of the latest scans, including scans that the manager is not told of. */
  readonly conditions: Expression[] = [];
  /** How often it has changed layout. */
  switches = 0;
  /** Set while a statement or a commit is changing the layout, which the manager must leave alone. */
  changing?: Promise<unknown>;

  constructor(
    private readonly id: number,
    private readonly database: Database,
  ) {
    const { id: copy = 0, layout = BY_POSITION } = this.array.layout ?? {};
    this.current = new Copy(copy, layout, this.alpha, this.database.members);
    this.manager = new Manager(layout, seededRandom(id));
  }

  get array(): ArrayEntry {
    return this.database.context.catalog.array(this.id);
  }

  get isPinned(): boolean {
    return this.array.layout?.isPinned === true;
  }

  get alphaValue(): number {
    const setting = settingsOf(this.database.context.catalog)["layout.alpha"];
    return setting === "auto" ? this.alpha.value : setting;
  }

  /** Notes any scan of the array. `nodeMs` is what all nodes spent on it together, if that is known. */
  hear({ scan, rowsScanned }: Read, nodeMs?: number): void {
    const condition = conditionFor(scan);
    if (condition) this.conditions.push(condition);
    this.conditions.splice(0, this.conditions.length - settingsOf(this.database.context.catalog)["layout.window"]);
    // In a short scan, the time goes into other things.
    if (nodeMs !== undefined && rowsScanned >= LEAST_TIMED_ROWS) this.alpha.scanning.add(nodeMs, rowsScanned);
  }

  /**
   * Notes a query that no index will serve. If the array `isManaged`, this may begin a reorganisation, or redirect the
   * one under way.
   */
  note({ scan, sample }: SampledRead, isManaged: boolean): void {
    const { manager, array } = this;
    const condition = conditionFor(scan);
    if (!condition) return;
    const query = queryOf(scan, condition, sample, sumOf(array.chunks.values(), liveRowsOf));
    manager.remember(query, settingsOf(this.database.context.catalog)["layout.window"]);
    if (isManaged && !this.changing) this.aimAt(manager.decide(sample, this.alphaValue, this.current.layout));
  }

  /** Frees the copy of a pinned layout that has no room, or begins it again. The layout stays pinned meanwhile. */
  setWaiting(isWaiting: boolean): void {
    const { id, layout } = this.current;
    if (isWaiting) this.current.free(this.array.chunks.values());
    else this.current = new Copy(id, layout, this.alpha, this.database.members);
  }

  /** Makes `layout` the one to build next, giving up any other that was being built. */
  aimAt(layout: Layout): void {
    if (layout === (this.next ?? this.current).layout) return;
    this.next?.free(this.array.chunks.values());
    this.next =
      layout === this.current.layout
        ? undefined
        : new Copy(this.database.context.nextId(), layout, this.alpha, this.database.members);
  }

  /**
   * A task for each chunk that has runs yet to be copied. Also switches to the next layout once it is nearly complete.
   */
  tasks(): IdleTask[] {
    const { array, current, next } = this;
    if (next && !this.changing && next.coverageOf(array) >= LEAST_COVERAGE) this.switchInBackground(next);
    return [current, ...(next ? [next] : [])].flatMap((copy) => {
      if (copy.isFreed) return [];
      copy.keepOnly(array);
      const work: IdleTask["work"] = (transaction, ids, isPreemptible) => {
        const chunks = transaction.context.catalog.arrays.get(this.id)?.chunks;
        return copy.build(transaction, copy.lacking([...ids].flatMap((id) => chunks?.get(id) ?? [])), isPreemptible);
      };
      const lacking = copy.lacking(array.chunks.values());
      const gainPerMs =
        (copy === current ? GAIN.current : GAIN.next) / sumOf(lacking, (chunk) => copy.buildMsOf(chunk));
      return lacking.map((chunk) => {
        const ms = copy.buildMsOf(chunk);
        return { node: chunk.home, ms, gain: ms * gainPerMs, part: chunk.id, work };
      });
    });
  }

  /** The one commit that makes `copy` the array's layout. Returns the version. */
  switchTo(copy: Copy, isPinned: boolean): Promise<number> {
    const { id, database } = this;
    const name = database.context.catalog.ownerOf(id);
    return database.write(
      async (transaction) => {
        const { catalog, log } = transaction.context;
        if (!catalog.arrays.has(id)) return transaction.writes.version;
        transaction.writes.record({
          kind: "layout",
          array: id,
          layout: { id: copy.id, layout: copy.layout, isPinned },
        });
        transaction.writes.onCommit(() => {
          if (copy === this.current) return;
          this.current.free(this.array.chunks.values());
          [this.current, this.next] = [copy, undefined];
          this.switches++;
          if (!this.manager.layouts.includes(copy.layout)) this.startOver();
          log.info(`${this.array.name} now has the layout ${describeLayout(copy.layout, this.array)}`);
        });
        return transaction.writes.version;
      },
      name === undefined ? [] : [name],
    );
  }

  /** Forgets the candidates and their counters, but not the queries. */
  private startOver(): void {
    const { window } = this.manager;
    this.manager = new Manager(this.current.layout, seededRandom(this.id));
    this.manager.window.push(...window);
  }

  private switchInBackground(copy: Copy): void {
    const { members, context } = this.database;
    this.changing = this.switchTo(copy, false)
      .catch((error) => {
        if (!members.isStopped) context.log.warn(`a layout could not be changed: ${asArrayViewError(error).message}`);
      })
      .finally(() => (this.changing = undefined));
  }
}

/**
 * The part of a scan's condition that matters to layouts. Undefined for a scan of a view's states, or one that stops at
 * its first rows. Long lists of values are left out, because conditions are kept in memory.
 */
function conditionFor({ source, condition, end }: StoredScan): Expression | undefined {
  if (source.kind !== "array" || (end.kind === "rows" && end.order.length === 0 && end.limit < Infinity))
    return undefined;
  const parts = conjunctsOf(condition).filter((part) => !["in", "or"].includes(part.kind) || limitsBlocks(part));
  return parts.some(limitsBlocks) ? allOf(parts) : undefined;
}
