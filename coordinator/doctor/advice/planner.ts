/**
 * Advice on the planner's settings. Each gain is an upper bound: it assumes that no batch would wait for one node, or
 * that nothing would be sent twice.
 */

import { medianOf } from "../../../shared/base/collections.ts";
import { counted, percent, size, times } from "../../../shared/data/values/amounts.ts";
import type { Finding } from "../../../shared/wire/protocol/doctor.ts";
import { DEFAULTS, type Settings } from "../../catalog/index.ts";
import type { CauseName } from "../causes.ts";
import type { Committed, Facts } from "../facts.ts";
import { skewOf } from "../past.ts";
import { advice, gainOf, latestBatches } from "./advice.ts";

const LEAST_BATCHES = 5;
/** The time to encode, send and decode a byte. */
const MS_PER_SENT_BYTE = 1.5e-5;
/** Batches `often` or `seldom` come back to the same chunks if this share of their work is on such chunks. */
const REUSED = { often: 0.5, seldom: 0.1 };
const MOST_WINDOW = 100;

export function advisePlanner(facts: Facts): Finding[] {
  return latestBatches(facts).flatMap(([{ name = "" }, all]) => {
    const batches = all.filter(({ profile }) => profile.nodes.length > 1 && profile.nodes.some(({ work }) => work > 0));
    if (batches.length < LEAST_BATCHES) return [];
    const isFixed = facts.settings["maintenance.strategy"] !== "reassign";
    return isFixed ? adviseStrategy(name, batches) : adviseForesight(name, batches, facts.settings);
  });
}

function adviseStrategy(array: string, batches: readonly Committed[]): Finding[] {
  const evidence = `the busiest node does ${times(medianOf(batches, skewOf))} its share of a batch's joins`;
  return advice("fixed_placement", array, evidence, {
    gain: gainOf(batches, (batch) => batch.profile.stepsMs.join * (1 - 1 / skewOf(batch))),
    risk: "The first batches send chunks to other nodes. Nodes that share processors gain less.",
    statement: "SET maintenance.strategy = 'reassign'",
  });
}

function adviseForesight(array: string, batches: readonly Committed[], settings: Settings): Finding[] {
  const { "maintenance.window": window, "maintenance.lambda": lambda } = settings;
  const typical = (measure: "reused" | "reuseGap" | "moved"): number =>
    medianOf(batches, ({ profile }) => profile[measure]);
  const sentBy = ({ profile }: Committed): number => Math.max(...profile.nodes.map(({ bytesSent }) => bytesSent));
  const gainAt = (share: number): number =>
    gainOf(batches, (batch) => share * Math.min(batch.profile.stepsMs.transfer, sentBy(batch) * MS_PER_SENT_BYTE));
  const [reused, gap] = [typical("reused"), typical("reuseGap")];
  const sent = `a node sends ${size(medianOf(batches, sentBy))} for each`;
  const returns = `${percent(reused)} of a batch's work is on chunks that were searched ${counted(gap, "batch")} before`;
  const risk = "More chunks are copied and moved, which is wasted if the batches go elsewhere.";
  const keepMore = (cause: CauseName, setting: string, statement: string): Finding[] =>
    advice(cause, array, `${returns}, ${setting}; ${sent}`, { gain: gainAt(reused), risk, statement });
  const [longer, usualLambda] = [Math.min(MOST_WINDOW, 2 * gap), DEFAULTS["maintenance.lambda"]];
  if (reused >= REUSED.often && gap > window)
    return keepMore("short_window", `and the window is ${window}`, `SET maintenance.window = ${longer}`);
  if (reused >= REUSED.often && lambda > usualLambda)
    return keepMore("wrong_lambda", `but λ is ${lambda}`, `SET maintenance.lambda = ${usualLambda}`);
  if (reused > REUSED.seldom || typical("moved") === 0 || lambda === 1) return [];
  return advice("wrong_lambda", array, `batches move chunks that no later one searches; ${sent}`, {
    gain: gainAt(1 - reused),
    risk: "If batches begin to come back to the same chunks, those are fetched again each time.",
    statement: "SET maintenance.lambda = 1",
  });
}
