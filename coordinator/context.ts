import type { Logger } from "../shared/base/log.ts";
import type { Clock } from "../shared/base/runtime/clock.ts";
import type { Catalog } from "./catalog/catalog.ts";
import type { ChunkSet } from "./chunks/chunk-set.ts";
import type { Router } from "./chunks/router.ts";
import { Replicas } from "./cluster/replicas.ts";
import { Journal } from "./maintenance/journal.ts";
import { Calibration } from "./planner/calibration.ts";
import { Window } from "./planner/window.ts";
import type { AccessPath } from "./query/access.ts";
import { Builds } from "./views/builds.ts";
import { LostViews } from "./views/lost-views.ts";

/** What the coordinator keeps from one job to the next. All but the catalog and the window is rebuilt after a restart. */
export interface Context {
  readonly catalog: Catalog;
  /** The writer's indexes of each array's chunks. */
  readonly workspaces: Map<number, { readonly chunks: ChunkSet; router?: Router }>;
  readonly replicas: Replicas;
  readonly window: Window;
  readonly calibration: Calibration;
  readonly journal: Journal;
  readonly lostViews: LostViews;
  readonly builds: Builds;
  /** Each node's budget for runs and states, by its id. */
  readonly cacheBytes: Map<string, number>;
  /** The ways to read stored rows besides a scan. */
  readonly paths: AccessPath[];
  /** Hears that the nodes have been sent a round of a batch, and for how long each is expected to be busy with it. */
  onRound?: (busyMs: readonly number[]) => void;
  readonly clock: Clock;
  readonly log: Logger;
  /** A number that was never used, in this process or an earlier one. */
  readonly nextId: () => number;
  /** The node that is being drained. It becomes no mirror. */
  leaving?: string;
}

export function newContext(catalog: Catalog, clock: Clock, log: Logger): Context {
  let id = catalog.idFloor;
  return {
    catalog,
    workspaces: new Map(),
    replicas: new Replicas(),
    window: new Window(catalog.window),
    calibration: new Calibration(),
    journal: new Journal(),
    lostViews: new LostViews(),
    builds: new Builds(),
    cacheBytes: new Map(),
    paths: [],
    clock,
    log,
    nextId: () => id++,
  };
}

/** For when the nodes are reset, and may have been renumbered. */
export function forgetNodes({ workspaces, replicas, calibration, lostViews }: Context): void {
  workspaces.clear();
  replicas.clear();
  calibration.forgetNodes();
  lostViews.retry();
}
