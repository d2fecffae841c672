import type { Delivery, Operand } from "../../shared/protocol/messages.ts";
import type { Run } from "../store/run.ts";
import type { Collector } from "./matcher.ts";

/** Sums up one node's pairs for one view, so that each view row travels once. */
export interface Results {
  /** For pairs gained whose leading row probes from `run`. May be used until `finish`. */
  forProbe(operand: Operand, run: Run): Collector;
  /** For pairs gained or lost whose leading row is stored in `run`. May be used until the next call of this. */
  forStored(operand: Operand, run: Run, sign: 1 | -1): Collector;
  /** For pairs lost because their leading row was removed, if the view needs them. */
  readonly forRemoved?: Collector;
  /** The results, by the node that is to merge them. */
  finish(): Map<number, Delivery>;
}
