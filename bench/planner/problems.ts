/**
 * Made-up batches as the planner sees them: a patch of a grid of chunks, some of them hot, each of which meets its
 * neighbours.
 */
import { NO_NODE } from "../../coordinator/catalog/model.ts";
import { Calibration } from "../../coordinator/planner/calibration.ts";
import { improvePlan } from "../../coordinator/planner/improve.ts";
import { ClusterLoad } from "../../coordinator/planner/load.ts";
import {
  type Bundle,
  type Cargo,
  type ChunkPair,
  type CostModel,
  type Target,
  WHOLE,
} from "../../coordinator/planner/model.ts";
import { startPlan } from "../../coordinator/planner/moves.ts";
import { Traffic } from "../../coordinator/planner/traffic.ts";
import { upTo } from "../../shared/base/collections.ts";
import { randomInteger, seededRandom } from "../../shared/base/runtime/random.ts";

export interface Problem {
  readonly bundles: readonly Bundle[];
  readonly pairs: readonly ChunkPair[];
  readonly targets: readonly Target[];
  readonly costs: CostModel;
}

const ROW_BYTES = 24;
const RESULT_BYTES = 12;
/** The share of a chunk's rows that lie near one neighbour. */
const BORDER = 0.3;

/** A batch that touches width × height chunks. It has 5 × width × height − 2 × (width + height) chunk pairs. */
export function problemOf(seed: number, width: number, height: number, nodeCount: number): Problem {
  const random = seededRandom(seed);
  const cargoOf = (home: number, bytes: number): Cargo => ({ home, holders: [], traffic: new Traffic(() => bytes) });
  const chunks = upTo(width * height).map(() => {
    const home = randomInteger(random, nodeCount);
    const [stored, arriving] = [5000 + 20_000 * random(), 100 + 5000 * random() ** 3].map(Math.round);
    const states = cargoOf(home, stored * 8);
    const [runs, delta] = [cargoOf(home, stored * ROW_BYTES), cargoOf(NO_NODE, arriving * ROW_BYTES)];
    const target: Target = { home, needs: [states, runs, delta].map((cargo) => ({ cargo, bytes: WHOLE })), rows: [] };
    target.rows.push({ target, traffic: new Traffic(() => Infinity) });
    return { stored, arriving, target, rows: target.rows[0], runs, delta };
  });
  const bundles = chunks.map((chunk, i): Bundle => {
    const [x, y] = [i % width, Math.floor(i / width)];
    const near = [i, x > 0 && i - 1, x + 1 < width && i + 1, y > 0 && i - width, y + 1 < height && i + width];
    const pairs = near.flatMap((place): ChunkPair[] => {
      if (place === false) return [];
      const probe = chunks[place];
      const share = probe === chunk ? 1 : BORDER;
      const probes = Math.round(probe.arriving * share);
      const needs = [
        { cargo: chunk.runs, bytes: Math.round(chunk.stored * share) * ROW_BYTES },
        { cargo: chunk.delta, bytes: WHOLE },
        ...(probe === chunk ? [] : [{ cargo: probe.delta, bytes: probes * ROW_BYTES }]),
      ];
      const results = [
        { rows: probe.rows, bytes: probes * RESULT_BYTES },
        { rows: chunk.rows, bytes: Math.min(chunk.stored, 5 * probes) * RESULT_BYTES },
      ];
      return [{ needs, work: (probes * chunk.stored) / 50, results, node: NO_NODE }];
    });
    return { pairs, targets: [chunk.target], node: chunk.target.home, pinned: false };
  });
  return {
    bundles,
    pairs: bundles.flatMap(({ pairs }) => pairs),
    targets: chunks.map(({ target }) => target),
    // The program that a plan is compared with takes its costs as exact too.
    costs: { ...new Calibration().costs(upTo(nodeCount).map(() => undefined)), error: 0 },
  };
}

/** Runs stages 1 and 2 and the local search, which uses the problem up, and returns the plan's cost in milliseconds. */
export function heuristicMs({ bundles, targets, costs }: Problem): number {
  const load = new ClusterLoad(costs);
  startPlan(bundles, targets, load);
  improvePlan({ bundles, targets }, load);
  return 1000 * load.peak;
}
