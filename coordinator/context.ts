import type { Clock } from "../shared/runtime/clock.ts";
import type { Logger } from "../shared/runtime/log.ts";
import type { Catalog } from "./catalog/catalog.ts";
import type { ChunkSet } from "./chunks/chunk-set.ts";
import type { Router } from "./chunks/router.ts";
import type { Replicas } from "./cluster/replicas.ts";
import type { Journal } from "./maintenance/journal.ts";
import type { Calibration } from "./planner/calibration.ts";
import type { Window } from "./planner/window.ts";
import type { Builds } from "./views/builds.ts";
import type { LostViews } from "./views/lost-views.ts";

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
  readonly clock: Clock;
  readonly log: Logger;
  /** A number that was never used, in this process or an earlier one. */
  readonly nextId: () => number;
}
