/** Made-up batches as the planner sees them: a patch of a grid of chunks, some of them hot, each of which meets its neighbours. */
import { NO_NODE } from "../../coordinator/catalog/model.ts";
import { assignJoins } from "../../coordinator/planner/assign-joins.ts";
import { assignViewChunks } from "../../coordinator/planner/assign-view-chunks.ts";
import { Calibration } from "../../coordinator/planner/calibration.ts";
import { ClusterLoad } from "../../coordinator/planner/load.ts";
import type { Cargo, ChunkPair, CostModel, Rows, Target } from "../../coordinator/planner/model.ts";
import { indexes } from "../../shared/collections.ts";
import { randomInteger, seededRandom } from "../../shared/runtime/random.ts";

export interface Problem {
  readonly pairs: readonly ChunkPair[];
  readonly targets: readonly Target[];
  readonly costs: CostModel;
}

const ROW_BYTES = 24;
const RESULT_BYTES = 12;

/** It has 5 × width × height − 2 × (width + height) pairs. */
export function problemOf(seed: number, width: number, height: number, nodeCount: number): Problem {
  const random = seededRandom(seed);
  const cargoOf = (home: number, bytes: number): Cargo => ({
    home,
    share: 1,
    missing: indexes(nodeCount).map((node) => (node === home ? 0 : bytes)),
  });
  const chunks = indexes(width * height).map(() => {
    const [home, stored, arriving] = [
      randomInteger(random, nodeCount),
      5000 + 20_000 * random(),
      100 + 5000 * random() ** 3,
    ];
    const cargo = [cargoOf(home, stored * ROW_BYTES), cargoOf(NO_NODE, arriving * ROW_BYTES)];
    const target: Target = { home, needs: [cargoOf(home, stored * 8), ...cargo], partials: new Map() };
    const rows: Rows = { target, most: Infinity, found: new Map() };
    return { home, stored, arriving, cargo, rows };
  });
  const pairs = chunks.flatMap((probe, i) => {
    const [x, y] = [i % width, Math.floor(i / width)];
    const near = [
      [x, y],
      [x - 1, y],
      [x + 1, y],
      [x, y - 1],
      [x, y + 1],
    ].filter(([a, b]) => a >= 0 && a < width && b >= 0 && b < height);
    return near.map(([a, b]): ChunkPair => {
      const other = chunks[b * width + a];
      const probes = probe.arriving * (other === probe ? 1 : 0.3);
      const results = [
        { rows: probe.rows, bytes: probes * RESULT_BYTES },
        { rows: other.rows, bytes: Math.min(other.stored, 5 * probes) * RESULT_BYTES },
      ];
      const needs = other === probe ? other.cargo : [...other.cargo, probe.cargo[1]];
      return {
        needs,
        usualNode: other.home,
        pinned: false,
        work: (probes * other.stored) / 50,
        results,
        node: NO_NODE,
      };
    });
  });
  return { pairs, targets: chunks.map(({ rows }) => rows.target), costs: new Calibration().costs(nodeCount) };
}

/** Runs stages 1 and 2, which uses the problem up, and returns the plan's cost in milliseconds. */
export function heuristicMs({ pairs, targets, costs }: Problem): number {
  const load = new ClusterLoad(costs);
  assignJoins(pairs, load);
  assignViewChunks(targets, load);
  return 1000 * load.peak;
}
