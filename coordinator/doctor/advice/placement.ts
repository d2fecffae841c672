import { medianOf } from "../../../shared/base/collections.ts";
import { times } from "../../../shared/data/values/amounts.ts";
import type { Finding } from "../../../shared/wire/protocol/doctor.ts";
import type { Facts } from "../facts.ts";
import { skewOf } from "../past.ts";
import { advice, gainOf, latestBatches } from "./advice.ts";

const LEAST_BATCHES = 5;

/** Advises letting the planner move work. The gain is an upper bound: it assumes that no batch would wait for one node. */
export function advisePlacement(facts: Facts): Finding[] {
  if (facts.settings["maintenance.strategy"] === "reassign") return [];
  return latestBatches(facts).flatMap(([{ name = "" }, all]) => {
    const batches = all.filter(({ profile }) => profile.nodes.length > 1 && profile.nodes.some(({ work }) => work > 0));
    if (batches.length < LEAST_BATCHES) return [];
    const evidence = `the busiest node does ${times(medianOf(batches, skewOf))} its share of a batch's joins`;
    return advice("fixed_placement", name, evidence, {
      gain: gainOf(batches, (batch) => batch.profile.stepsMs.join * (1 - 1 / skewOf(batch))),
      risk: "The first batches send chunks to other nodes. Nodes that share processors gain less.",
      statement: "SET maintenance.strategy = 'reassign'",
    });
  });
}
