import { entryOf, sumOf } from "../../../shared/base/collections.ts";
import { BY_POSITION } from "../../../shared/compute/layouts/layout.ts";
import type { LayoutStatus } from "../../../shared/wire/protocol/api.ts";
import { inMegabytes } from "../../../shared/wire/protocol/memory.ts";
import { type ArrayEntry, bytesOfChunk, settingsOf } from "../../catalog/index.ts";
import type { Database } from "../../storage/index.ts";
import type { IdleTask, IdleTaskSource } from "../idle/idler.ts";
import type { Samples } from "../workload/samples.ts";
import { ArrayLayouts } from "./array-layouts.ts";
import { copyBytesOf } from "./copy.ts";
import { describeLayout } from "./describe.ts";

/** The layouts of all arrays, and the budget that their copies share. */
export class Layouts implements IdleTaskSource {
  private readonly arrays = new Map<number, ArrayLayouts>();

  constructor(
    private readonly database: Database,
    private readonly samples: Samples,
  ) {}

  /** The layouts of an array. Undefined unless it is an array that users see. */
  of(id: number): ArrayLayouts | undefined {
    if (this.database.context.catalog.relation(id)?.kind === "array")
      return entryOf(this.arrays, id, () => new ArrayLayouts(id, this.database));
    this.arrays.delete(id);
    return undefined;
  }

  get all(): ArrayLayouts[] {
    const ids = new Set([...this.arrays.keys(), ...this.database.context.catalog.arrays.keys()]);
    return [...ids].flatMap((id) => this.of(id) ?? []);
  }

  get hasCopies(): boolean {
    return this.all.some((own) => hasCopy(own) || own.next);
  }

  isManaged(own: ArrayLayouts): boolean {
    const isAuto = settingsOf(this.database.context.catalog)["layout.auto"];
    return isAuto && !own.isPinned && !this.obstacleFor(own.array, false);
  }

  /**
   * Why there is no room for a copy of the array, or undefined if there is. A pinned layout may take the room of those
   * that are not pinned.
   */
  obstacleFor(array: ArrayEntry, isPinned: boolean): string | undefined {
    const { catalog, cacheBytes } = this.database.context;
    const others = this.all.filter((own) => own.array.id !== array.id && hasCopy(own) && (own.isPinned || !isPinned));
    const bytes = copyBytesOf(array);
    const spareBytes =
      settingsOf(catalog)["layout.budget_mb"] * 2 ** 20 - sumOf(others, (own) => copyBytesOf(own.array));
    const takes = `a second copy of ${array.name} takes ${inMegabytes(bytes)}`;
    if (bytes > spareBytes) return `${takes}, and layout.budget_mb leaves ${inMegabytes(Math.max(0, spareBytes))}`;
    // During a reorganisation an array has two copies.
    const fits =
      sumOf(array.chunks.values(), bytesOfChunk) + 2 * bytes <=
      sumOf(catalog.nodes, (id) => cacheBytes.get(id) ?? Infinity);
    return fits ? undefined : `${takes}, which the nodes' --memory does not hold beside it`;
  }

  /**
   * Frees the copies that are no longer allowed or no longer fit, and restores a pinned layout's copy once there is
   * room. Returns whether anything changed.
   */
  review(): boolean {
    let hasChanged = false;
    for (const own of this.all.toReversed().sort((a, b) => +a.isPinned - +b.isPinned)) {
      if (own.changing || (own.next ?? own.current).layout.kind === "position") continue;
      if (own.isPinned) {
        const mustWait = this.obstacleFor(own.array, true) !== undefined;
        if (mustWait === own.current.isFreed) continue;
        own.setWaiting(mustWait);
      } else {
        if (this.isManaged(own)) continue;
        own.aimAt(own.current.layout.kind === "position" ? own.current.layout : BY_POSITION);
      }
      hasChanged = true;
    }
    return hasChanged;
  }

  tasks(): IdleTask[] {
    return this.all.flatMap((own) => own.tasks());
  }

  /** For each array its layout, the next, and the candidates. */
  status(): LayoutStatus[] {
    return this.all.flatMap((own) => {
      const { array, current, next, manager } = own;
      const sample = manager.window.length > 0 ? this.samples.find(array.id) : undefined;
      const layouts = new Set([current.layout, ...(next ? [next.layout] : []), ...manager.layouts]);
      return [...layouts].map((layout): LayoutStatus => {
        const copy = [current, next].find((each) => each?.layout === layout);
        const counter = manager.reorganiser.counterOf(layout);
        const coverage = copy?.coverageOf(array) ?? 0;
        return {
          array: array.name ?? "",
          layout: describeLayout(layout, array),
          state: copy === current ? "current" : copy ? "building" : counter === undefined ? "waiting" : "candidate",
          pinned: copy === current && own.isPinned,
          counter: counter ?? null,
          alpha: own.alphaValue,
          phase: manager.reorganiser.phase,
          switches: own.switches,
          skipped: sample ? 1 - manager.meanCostIn(layout, sample) : null,
          coverage,
          bytes: layout.kind === "position" ? 0 : Math.round(coverage * copyBytesOf(array)),
        };
      });
    });
  }
}

/** Whether the array will have a copy once any change of layout is over. */
function hasCopy({ current, next }: ArrayLayouts): boolean {
  const { layout, isFreed } = next ?? current;
  return layout.kind !== "position" && !isFreed;
}
