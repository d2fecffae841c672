import { entryOf } from "../../../shared/base/collections.ts";
import type { Logger } from "../../../shared/base/log.ts";
import type { Clock } from "../../../shared/base/runtime/clock.ts";
import { Rota } from "../../../shared/base/runtime/rota.ts";
import type { ArrayEntry, Catalog } from "../../catalog/index.ts";
import { Replicas } from "../../cluster/index.ts";
import { Calibration, Journal, Window } from "../../planner/index.ts";
import { ChunkSet } from "../chunks/chunk-set.ts";
import type { Router } from "../chunks/router.ts";
import { CommitOrder } from "../turns/commit-order.ts";
import { Builds } from "./builds.ts";
import { Followings } from "./followings.ts";
import { LostViews } from "./lost-views.ts";
import { RequestMemory } from "./request-memory.ts";

/** An array's chunks, indexed by place, with a transaction's changes. */
interface Workspace {
  readonly chunks: ChunkSet;
  router?: Router;
}

/**
 * What the coordinator keeps from one job to the next. All but the catalog and the window is rebuilt after a restart.
 */
export interface Context {
  readonly catalog: Catalog;
  readonly commits: CommitOrder;
  /** By array. Writers keep their workspaces between transactions, unless one aborts. Each reader has its own. */
  readonly workspaces: Map<number, Workspace>;
  /** Set for a query: the chunk sets that it shares with others. */
  readonly sharedSets?: WeakMap<ArrayEntry["chunks"], ChunkSet>;
  readonly replicas: Replicas;
  readonly window: Window;
  readonly calibration: Calibration;
  readonly journal: Journal;
  readonly lostViews: LostViews;
  readonly builds: Builds;
  /** Each node's budget for runs and states, by its id. */
  readonly cacheBytes: Map<string, number>;
  readonly followings: Followings;
  readonly memory: RequestMemory;
  readonly rota: Rota;
  readonly clock: Clock;
  readonly log: Logger;
  /** A number that was never used, in this process or an earlier one. */
  readonly nextId: () => number;
  skipIdsTo(floor: number): void;
  /** The node that is being drained. It becomes no mirror. */
  leaving?: string;
}

export function newContext(catalog: Catalog, clock: Clock, log: Logger, memoryBytes: number): Context {
  let id = catalog.idFloor;
  return {
    catalog,
    commits: new CommitOrder(catalog),
    workspaces: new Map(),
    replicas: new Replicas(),
    window: new Window(catalog.window),
    calibration: new Calibration(),
    journal: new Journal(),
    lostViews: new LostViews(),
    builds: new Builds(),
    cacheBytes: new Map(),
    followings: new Followings(),
    memory: new RequestMemory(memoryBytes, catalog),
    rota: new Rota(clock),
    clock,
    log,
    nextId: () => id++,
    skipIdsTo: (floor) => void (id = Math.max(id, floor)),
  };
}

export function workspaceOf({ workspaces, catalog, sharedSets }: Context, array: number): Workspace {
  return entryOf(workspaces, array, () => {
    const { schema, chunks } = catalog.array(array);
    const known = sharedSets?.get(chunks);
    const set =
      known?.array === array && known.schema === schema ? known : new ChunkSet(array, schema, chunks.values());
    sharedSets?.set(chunks, set.freeze());
    return { chunks: set };
  });
}

/** For when the nodes are reset, and may have been renumbered. */
export function forgetNodes({ workspaces, replicas, calibration, lostViews }: Context): void {
  workspaces.clear();
  replicas.clear();
  calibration.forgetNodes();
  lostViews.retry();
}
