import type { Computing } from "../../shared/compute/plan/pace.ts";
import type { Frame } from "../../shared/data/columns/frame.ts";
import type { Operand, Sign } from "../../shared/wire/protocol/messages.ts";
import type { Run } from "../storage/index.ts";
import { type Collector, pairFrame } from "./pairs.ts";

/** Where one node's pairs of one join go. */
export interface Results {
  /** What the collectors compute of each pair. */
  readonly computing: Computing;
  /**
   * For pairs gained whose leading row probes from `run`. May be used until the join ends. Of each `coincident` group,
   * only the first probes.
   */
  forProbe(operand: Operand, run: Run, coincident: readonly Int32Array[]): Collector;
  /** For pairs gained or lost whose leading row is stored in `run`. May be used until the next call of this. */
  forStored(operand: Operand, run: Run, sign: Sign): Collector;
  /** For pairs lost because their leading row was removed, if they are needed. */
  readonly forRemoved?: Collector;
  /**
   * Set if the first row of a coincident group can probe for the whole group. The collector that it returns is then
   * used instead of the latest from `forStored`.
   */
  readonly forCoincident?: (coincident: readonly Int32Array[]) => Collector;
}

/** Hands the pairs on as weighted rows, a block at a time. */
export function pairsInto(computing: Computing, take: (pairs: Frame, sign: Sign) => void): Results {
  const [gained, lost] = ([1, -1] as const).map(
    (sign): Collector => ({ add: (left, right, pairs) => take(pairFrame(left, right, pairs), sign) }),
  );
  return {
    computing,
    forProbe: () => gained,
    forStored: (_, __, sign) => (sign === 1 ? gained : lost),
    forRemoved: lost,
  };
}
