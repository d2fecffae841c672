import { sumOf } from "../../shared/collections.ts";
import type { ClusterLoad } from "./load.ts";
import type { Target } from "./model.ts";

/**
 * Stage 2, view chunk reassignment: picks each view chunk's home.
 *
 * Partial results travel to the home and are merged there, so the best home is the one that leaves
 * the busiest node least busy. Moving the view chunk is charged too. Updates `load` as it goes.
 */
export function assignViewChunks(targets: readonly Target[], load: ClusterLoad): void {
  const sized = targets.map((target) => ({ target, bytes: sumOf(target.partials, (partial) => partial.bytes) }));
  for (const { target } of sized.sort((a, b) => b.bytes - a.bytes)) {
    target.home = load.keepBest(
      (node) => chargeHome(target, node, load),
      () => load.peak,
    );
    for (const cargo of target.needs) cargo.missing[target.home] = 0;
  }
}

export function chargeHome({ partials, needs }: Target, home: number, load: ClusterLoad): void {
  load.chargeFetches(needs, home);
  for (const { node, bytes } of partials) {
    load.chargeTransfer(node, home, bytes);
    load.charge(home, 0, bytes * load.costs.cpuPerMergedByte);
  }
}
