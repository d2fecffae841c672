import type { AggregateCall } from "../../shared/compute/aggregates/aggregator.ts";
import type { Expression } from "../../shared/compute/expressions/expression.ts";
import type { Measure } from "../../shared/compute/plan/aggregation-spec.ts";
import type { OwnSize } from "../../shared/compute/plan/join-spec.ts";
import type { Match } from "../../shared/compute/plan/match.ts";
import type { Step } from "../../shared/compute/plan/steps.ts";
import type { ShapeSpec, Side } from "../../shared/compute/shapes/shape.ts";
import type { SortKey } from "../../shared/data/columns/order.ts";
import type { Table } from "../../shared/data/columns/table.ts";
import { type Dimension, fieldsOf } from "../../shared/data/schema.ts";
import type { Field } from "../../shared/data/types.ts";
import type { ArrayDefinition, ViewDefinition } from "../catalog/index.ts";
import type { Doubt } from "./doubt.ts";
import type { Feed, Stage } from "./stages.ts";

/** A query or a view as a tree of operators, each of which gives a bag of rows. It says what, and not how. */
export type Plan = { readonly fields: readonly Field[] } & (
  | { readonly kind: "array"; readonly array: ArrayDefinition; readonly version?: number }
  | { readonly kind: "view"; readonly view: CompiledView }
  | { readonly kind: "table"; readonly table: Table }
  | {
      readonly kind: "step";
      readonly input: Plan;
      readonly step: Exclude<Step, Match>;
      /** By column, where a view declares its dimensions. */
      readonly dimensions?: readonly (Dimension | undefined)[];
    }
  | ({ readonly kind: "join" } & JoinPlan)
  | {
      readonly kind: "aggregate";
      readonly input: Plan;
      readonly keys: readonly Expression[];
      /** The keys that tell groups apart. The others follow from these. */
      readonly identity: readonly number[];
      readonly aggregates: readonly AggregateCall[];
    }
  /** The input's rows, each followed by the least of each of `ranked` in its cluster. */
  | ({
      readonly kind: "cluster";
      readonly input: Plan;
      /** Each is a value, after what ranks it if that is not the value itself. */
      readonly ranked: readonly (readonly Expression[])[];
    } & Pick<JoinPlan, "factors" | "condition">)
  | {
      readonly kind: "sort";
      readonly input: Plan;
      readonly order: readonly SortKey[];
      readonly offset: number;
      readonly limit: number;
    }
);

export type PlanOf<Kind extends Plan["kind"]> = Plan & { readonly kind: Kind };

/** Where a left row and a right row lie along one axis of a join. Each reads its own input's columns. */
export type Mapped = readonly [origin: Expression, target: Expression];

/** Its columns are the left input's, then the right's, and then with `nearest` what that ranks by, and the rank. */
export interface JoinPlan {
  readonly inputs: readonly [left: Plan, right: Plan];
  readonly factors: readonly {
    readonly shape: ShapeSpec;
    readonly axes: readonly Mapped[];
    /** The values at which the shape is open, as each pair has its own. */
    readonly sizes?: readonly Omit<OwnSize, "factor">[];
  }[];
  readonly condition?: Expression;
  /** `all` also gives each left row that has no match, with NULLs on the right; `unmatched` gives only those. */
  readonly keeps: "matches" | "all" | "unmatched";
  readonly nearest?: { readonly count: number; readonly by: Expression; readonly measure?: Measure };
  /** In a plain join by the hash of keys: the parts of `condition` that equate them. */
  readonly equalities?: readonly Expression[];
  /**
   * Set in a query that has read one input, and sends it to the rows of the other. The probes hold `columns` of it,
   * after their keys.
   */
  readonly probing?: { readonly side: Side; readonly match: Match; readonly columns: readonly number[] };
}

/** One column of a result. */
export interface Output {
  readonly name: string;
  readonly expression: Expression;
}

export function arrayPlan(array: ArrayDefinition): Plan {
  return { kind: "array", array, fields: fieldsOf(array.schema) };
}

export function viewPlan(view: CompiledView): Plan {
  return { kind: "view", view, fields: view.plan.fields };
}

export function projected(input: Plan, outputs: readonly Output[]): PlanOf<"step"> {
  const fields = outputs.map(({ name, expression }) => ({ name, type: expression.type }));
  const expressions = outputs.map(({ expression }) => expression);
  return { kind: "step", input, step: { kind: "project", expressions }, fields };
}

export function aggregated(
  input: Plan,
  keys: readonly Expression[],
  aggregates: readonly AggregateCall[],
  identity: readonly number[],
): Plan {
  const fields = [...keys, ...aggregates].map(({ type }) => ({ name: "", type }));
  return { kind: "aggregate", input, keys, identity, aggregates, fields };
}

/** The steps at the top of `plan`, first to last, and the operator under them. */
export function peelSteps(plan: Plan): { base: Plan; steps: Step[] } {
  const steps: Step[] = [];
  let base = plan;
  for (; base.kind === "step"; base = base.input) steps.unshift(base.step);
  return { base, steps };
}

/** The arrays, views and tables that `plan` reads. */
export function leavesOf(plan: Plan): Plan[] {
  if (plan.kind === "join") return plan.inputs.flatMap(leavesOf);
  return "input" in plan ? leavesOf(plan.input) : [plan];
}

/** `plan` with each array, view and table that it reads replaced. If none changes, it is the same object. */
export function mapLeaves(plan: Plan, replace: (leaf: Plan) => Plan): Plan {
  if (plan.kind === "join") {
    const [left, right] = plan.inputs.map((input) => mapLeaves(input, replace));
    return left === plan.inputs[0] && right === plan.inputs[1] ? plan : { ...plan, inputs: [left, right] };
  }
  if (!("input" in plan)) return replace(plan);
  const input = mapLeaves(plan.input, replace);
  return input === plan.input ? plan : { ...plan, input };
}

/** The plan that computes the rows of `plan` from arrays alone. */
export function withoutViews(plan: Plan): Plan {
  return mapLeaves(plan, (leaf) => (leaf.kind === "view" ? withoutViews(leaf.view.plan) : leaf));
}

export interface CompiledView {
  readonly definition: ViewDefinition;
  /** Computes the view from what it reads. */
  readonly plan: Plan;
  /** What the nodes keep of the view. Each stage comes after the stages that it reads. */
  readonly stages: readonly Stage[];
  /** Reads the view's rows from its last stage. */
  readonly output: Feed;
  /** What this view would be refused for if it were created today. */
  readonly doubts: readonly Doubt[];
}
