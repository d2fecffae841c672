import type { AggregateCall } from "../../shared/aggregates/aggregation.ts";
import type { SortKey } from "../../shared/columns/order.ts";
import type { Table } from "../../shared/columns/table.ts";
import type { Expression } from "../../shared/expressions/expression.ts";
import type { Step } from "../../shared/plan/steps.ts";
import type { ViewSpec } from "../../shared/plan/view-spec.ts";
import type { Factor } from "../../shared/shapes/neighbourhood.ts";
import type { Field } from "../../shared/values/types.ts";
import type { ArrayEntry, ViewEntry } from "../catalog/model.ts";

/**
 * A query or a view, as a tree of operators. Each gives a bag of rows, and each but `sort` also makes sense
 * over rows with weights, which is how a view takes in a batch's insertions (+1) and deletions (−1).
 */
export type Plan = { readonly fields: readonly Field[] } & (
  | { readonly kind: "array"; readonly array: ArrayEntry }
  /** A view's stored groups: their keys, then their aggregates. */
  | { readonly kind: "view"; readonly view: ViewEntry; readonly spec: ViewSpec }
  | { readonly kind: "table"; readonly table: Table }
  | { readonly kind: "step"; readonly input: Plan; readonly step: Step }
  | { readonly kind: "join"; readonly inputs: readonly [Plan, Plan]; readonly factors: readonly Factor[] }
  | {
      readonly kind: "aggregate";
      readonly input: Plan;
      readonly keys: readonly Expression[];
      readonly aggregates: readonly AggregateCall[];
    }
  | {
      readonly kind: "sort";
      readonly input: Plan;
      readonly order: readonly SortKey[];
      readonly offset: number;
      readonly limit: number;
    }
);

export type PlanOf<Kind extends Plan["kind"]> = Plan & { readonly kind: Kind };

/** One column of a result. */
export interface Output {
  readonly name: string;
  readonly expression: Expression;
}

export function filtered(input: Plan, condition: Expression | undefined): Plan {
  return condition ? { kind: "step", input, step: { kind: "filter", condition }, fields: input.fields } : input;
}

export function projected(input: Plan, outputs: readonly Output[]): Plan {
  const fields = outputs.map(({ name, expression }) => ({ name, type: expression.type }));
  return {
    kind: "step",
    input,
    step: { kind: "project", expressions: outputs.map((output) => output.expression) },
    fields,
  };
}

export function aggregated(input: Plan, keys: readonly Expression[], aggregates: readonly AggregateCall[]): Plan {
  return {
    kind: "aggregate",
    input,
    keys,
    aggregates,
    fields: [...keys, ...aggregates].map(({ type }) => ({ name: "", type })),
  };
}

/** The steps at the top of `plan`, first to last, and the operator under them. */
export function peelSteps(plan: Plan): { base: Plan; steps: Step[] } {
  const steps: Step[] = [];
  let base = plan;
  for (; base.kind === "step"; base = base.input) steps.unshift(base.step);
  return { base, steps };
}

/** `plan` with another operator under its steps. */
export function withBase(plan: Plan, base: Plan): Plan {
  return plan.kind === "step" ? { ...plan, input: withBase(plan.input, base) } : base;
}
