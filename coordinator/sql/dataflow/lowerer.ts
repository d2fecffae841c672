import { columnsIn, type Expression } from "../../../shared/compute/expressions/expression.ts";
import type { Plan } from "../plan.ts";
import type { Feed, Stage, StageBody } from "../stages.ts";

/** The columns of a plan that something reads. The others are neither computed nor stored. */
export type Needed = ReadonlySet<number>;

export function neededBy(expressions: readonly (Expression | undefined)[], besides: Iterable<number> = []): Needed {
  return new Set([...besides, ...expressions.flatMap((expression) => (expression ? columnsIn(expression) : []))]);
}

/** What the rule for one kind of plan can ask of the lowering that it is part of. */
export interface Lowerer {
  readonly isQuery: boolean;
  /** Feeds whose rows together are those of `plan`. */
  lower(plan: Plan, needed?: Needed): Feed[];
  /** A stage with this body: one that there is already, or else a new one. */
  add<Body extends StageBody>(body: Body): Body & Pick<Stage, "id" | "owner">;
  find(body: StageBody): Stage | undefined;
}
