import { upTo } from "../../../shared/base/collections.ts";
import {
  allOf,
  columnAt,
  conjunctsOf,
  type Expression,
  isNullOf,
  literal,
} from "../../../shared/compute/expressions/expression.ts";
import { RIGHT } from "../../../shared/compute/plan/join-spec.ts";
import type { JoinPlan, PlanOf } from "../plan.ts";
import { type Feed, filterFeed, projectFeed } from "../stages.ts";
import { type Lowerer, type Needed, neededBy } from "./lowerer.ts";

/** The parts of a join's condition that remain once its keys are known to be equal. */
export function beyondKeys({ condition, equalities = [] }: JoinPlan): Expression | undefined {
  return allOf(conjunctsOf(condition).filter((part) => !equalities.includes(part)));
}

/** An equi-join one of whose inputs has been read: the feeds of the other, each with a step that matches the probes. */
export function lowerProbing(
  plan: PlanOf<"join">,
  { side, match, columns }: NonNullable<JoinPlan["probing"]>,
  needed: Needed,
  lowering: Lowerer,
): Feed[] {
  const { inputs } = plan;
  const condition = beyondKeys(plan);
  const read = neededBy([condition], needed);
  const sought = inputs[1 - side];
  const offset = side === 0 ? inputs[0].fields.length : 0;
  const own = upTo(sought.fields.length).filter((column) => read.has(column + offset));

  const ofSought = sought.fields.map(({ type }, i) => (own.includes(i) ? columnAt(i, type) : literal(null, type)));
  const ofProbes = inputs[side].fields.map(({ type }, i) =>
    columns.includes(i) ? columnAt(RIGHT + match.keys.length + columns.indexOf(i), type) : literal(null, type),
  );
  const paired = side === 0 ? [...ofProbes, ...ofSought] : [...ofSought, ...ofProbes];
  return lowering.lower(sought, neededBy(match.keys, own)).map(({ source, steps }) => {
    const all: Feed = { source, steps: [...steps, match] };
    const kept = plan.keeps === "unmatched" ? filterFeed(all, isNullOf(columnAt(RIGHT, match.keys[0].type))) : all;
    const pairs = projectFeed(kept, paired);
    return condition ? filterFeed(pairs, condition) : pairs;
  });
}
