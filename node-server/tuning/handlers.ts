/** Indexes and layouts, as the rest of a node meets them. */

import type { Clock } from "../../shared/base/runtime/clock.ts";
import type { TuningApi } from "../../shared/wire/protocol/tuning.ts";
import type { Handlers } from "../../shared/wire/transport/rpc.ts";
import type { Jobs, NodeRpc } from "../jobs/index.ts";
import type { AccessPath, Stores } from "../query/index.ts";
import type { Run } from "../storage/index.ts";
import { indexRuns } from "./indexes/build.ts";
import { INDEXES } from "./indexes/run-index.ts";
import { INDEX_PATH } from "./indexes/seek.ts";
import { arrangeRuns, COPIES, LAYOUT_PATH } from "./layouts.ts";
import { Preemption } from "./preemption.ts";

export const TUNING_PATHS: readonly AccessPath[] = [LAYOUT_PATH, INDEX_PATH];

export function tuningHandlers(held: Omit<Stores, "job">, jobs: Jobs, rpc: NodeRpc, clock: Clock): Handlers<TuningApi> {
  const preemption = new Preemption(rpc, clock);
  const inMemory = (ids: readonly number[]): Run[] => ids.flatMap((id) => held.runs.inMemory(id) ?? []);
  return {
    index(request, id) {
      const job = jobs.get(id);
      return preemption.run(job, request.isPreemptible, (turn) => indexRuns(request, { ...held, job }, turn));
    },
    unindex({ column, runs, snapshots }) {
      for (const run of inMemory(runs)) INDEXES.detach(run, column);
      held.runs.drop(snapshots);
    },
    arrange(request, id) {
      const job = jobs.get(id);
      return preemption.run(job, request.isPreemptible, (turn) => arrangeRuns(request, { ...held, job }, turn, clock));
    },
    unarrange({ id, runs }) {
      for (const run of inMemory(runs)) COPIES.detach(run, id);
    },
    hold(isHeld) {
      preemption.isHeld = isHeld;
    },
  };
}
