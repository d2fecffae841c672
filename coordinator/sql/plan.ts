import { upTo } from "../../shared/base/collections.ts";
import type { AggregateCall } from "../../shared/compute/aggregates/aggregator.ts";
import { columnAt, type Expression } from "../../shared/compute/expressions/expression.ts";
import type { Measure } from "../../shared/compute/plan/aggregation-spec.ts";
import type { OwnSize } from "../../shared/compute/plan/join-spec.ts";
import type { Match } from "../../shared/compute/plan/match.ts";
import type { Step } from "../../shared/compute/plan/steps.ts";
import type { ShapeSpec, Side } from "../../shared/compute/shapes/shape.ts";
import type { WindowCall } from "../../shared/compute/windows/window.ts";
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
      readonly step: Step & { readonly kind: "filter" | "project" };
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
      /** Set if there may be about as many groups as rows, so that a query should finish them on the nodes. */
      readonly byPartition?: boolean;
    }
  /** The rows of all the inputs, which have the same types. */
  | { readonly kind: "union"; readonly inputs: readonly Plan[] }
  /** Each of the input's rows as often as its last column says. That column then numbers the copies, from 0. */
  | { readonly kind: "repeat"; readonly input: Plan }
  /** The input's rows, each followed by the results of the calls. Only queries have these. */
  | {
      readonly kind: "window";
      readonly input: Plan;
      readonly partition: readonly Expression[];
      readonly order: readonly SortTerm[];
      readonly calls: readonly WindowCall[];
      /** Set if only so many rows of each partition are wanted. */
      readonly firsts?: number;
      /** Set if it is computed more than once, and so must break ties by all the columns. */
      readonly isShared?: boolean;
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

export interface SortTerm extends Omit<SortKey, "column"> {
  readonly expression: Expression;
}

/** Where a left row and a right row lie along one axis of a join. Each reads its own input's columns. */
export type Mapped = readonly [origin: Expression, target: Expression];

/** Its columns are the left input's, then the right's, and then with `nearest` what that ranks by, and the rank. */
export interface JoinPlan {
  readonly inputs: readonly [left: Plan, right: Plan];
  /** None if nothing equates the two sides, so that every row meets every other. */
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
  /** Set if it fetches the values of a subquery, so that no left row has two matches. */
  readonly isLookup?: boolean;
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

export const ONE_ROW: Plan = { kind: "table", table: { columns: [], length: 1 }, fields: [] };

export function arrayPlan(array: ArrayDefinition): Plan {
  return { kind: "array", array, fields: fieldsOf(array.schema) };
}

/** The array without the attributes that it has gained since it had so many. */
export function arrayPlanWith({ id, name, since, schema }: ArrayDefinition, attributes: number | undefined): Plan {
  return arrayPlan({ id, name, since, schema: { ...schema, attributes: schema.attributes.slice(0, attributes) } });
}

export function viewPlan(view: CompiledView): Plan {
  return { kind: "view", view, fields: view.plan.fields };
}

export function projected(input: Plan, outputs: readonly Output[]): PlanOf<"step"> {
  const fields = outputs.map(({ name, expression }) => {
    const { postgresType } = (expression.kind === "column" && input.fields[expression.index]) || expression;
    return { name, type: expression.type, ...(postgresType && { postgresType }) };
  });
  const expressions = outputs.map(({ expression }) => expression);
  return { kind: "step", input, step: { kind: "project", expressions }, fields };
}

/** The columns of `plan`, under their names. */
export function outputsOf({ fields }: Pick<Plan, "fields">): Output[] {
  return fields.map(({ name, type }, column) => ({ name, expression: columnAt(column, type) }));
}

/** `plan` without a table's slot. */
export function namedColumnsOf(plan: Plan): Plan {
  const outputs = outputsOf(plan).filter(({ name }) => name !== "");
  return outputs.length < plan.fields.length ? projected(plan, outputs) : plan;
}

export function unnamed(expressions: readonly Expression[]): Output[] {
  return expressions.map((expression) => ({ name: "", expression }));
}

/** The different values of `keys` among the rows of `input`, each with its aggregates. */
export function groupedBy(
  input: Plan,
  keys: readonly Expression[],
  aggregates: readonly AggregateCall[] = [],
): PlanOf<"aggregate"> {
  return aggregated(input, keys, aggregates, upTo(keys.length));
}

export function unionOf(inputs: readonly Plan[]): Plan {
  return { kind: "union", inputs, fields: inputs[0].fields };
}

export function aggregated(
  input: Plan,
  keys: readonly Expression[],
  aggregates: readonly AggregateCall[],
  identity: readonly number[],
): PlanOf<"aggregate"> {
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

export function inputsOf(plan: Plan): readonly Plan[] {
  return "inputs" in plan ? plan.inputs : "input" in plan ? [plan.input] : [];
}

/** `plan` over other inputs. If none is another, it is the same object. */
export function withInputs(plan: Plan, inputs: readonly Plan[]): Plan {
  if (inputsOf(plan).every((input, i) => input === inputs[i])) return plan;
  if (plan.kind === "join") return { ...plan, inputs: [inputs[0], inputs[1]] };
  return plan.kind === "union" ? { ...plan, inputs } : "input" in plan ? { ...plan, input: inputs[0] } : plan;
}

/** `plan` and all the operators under it, each as often as it is read. */
export function plansWithin(plan: Plan): Plan[] {
  return [plan, ...inputsOf(plan).flatMap(plansWithin)];
}

/** Whether its rows can depend on how it breaks ties. */
export function picksRows(plan: Plan): boolean {
  return plan.kind === "window" || (plan.kind === "sort" && (plan.offset > 0 || plan.limit < Infinity));
}

/** `plan` with each array, view and table that it reads replaced. If none changes, it is the same object. */
export function mapLeaves(plan: Plan, replace: (leaf: Plan) => Plan): Plan {
  const inputs = inputsOf(plan).map((input) => mapLeaves(input, replace));
  return inputs.length > 0 ? withInputs(plan, inputs) : replace(plan);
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
  /** The names that its SQL gives in a `FROM`. */
  readonly named: ReadonlySet<string>;
  /** What this view would be refused for if it were created today. */
  readonly doubts: readonly Doubt[];
}
