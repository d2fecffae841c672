import { isDeepStrictEqual } from "node:util";
import { entryOf, upTo } from "../../../shared/base/collections.ts";
import { literal } from "../../../shared/compute/expressions/expression.ts";
import { runOrderOf } from "../../../shared/data/schema.ts";
import type { Plan, PlanOf } from "../plan.ts";
import { columnsLike, type Feed, filterFeed, projectFeed, type Stage, type StageBody } from "../stages.ts";
import { lowerAggregate } from "./lower-aggregate.ts";
import { lowerCluster } from "./lower-cluster.ts";
import { lowerJoin } from "./lower-join.ts";
import { lowerWindow } from "./lower-window.ts";
import { type Lowerer, type Needed, neededBy } from "./lowerer.ts";
import { addMaterialisation, byHashOf } from "./materialise.ts";

/** Turns a plan into stages and feeds (see `stages.ts`). It does no I/O, and one plan always gives the same stages. */
export class Lowering implements Lowerer {
  /** The stages that must be made. Each comes after the stages that it reads. */
  readonly stages: Stage[] = [];
  /** The stages among `existing` that serve as they are. */
  readonly reused = new Set<Stage>();
  /** The views that the plan names. */
  readonly views = new Set<string>();
  private readonly lowered = new Map<Plan, Map<string, Feed[]>>();

  constructor(
    private readonly owner: string,
    private readonly nextId: () => number,
    readonly isQuery: boolean,
    private readonly existing: readonly Stage[] = [],
  ) {}

  lower(plan: Plan, needed: Needed = new Set(upTo(plan.fields.length))): Feed[] {
    // An aggregate tries a join's inputs in two ways, which would double the work with each level of nesting.
    const known = entryOf(this.lowered, plan, () => new Map<string, Feed[]>());
    return entryOf(known, [...needed].sort().join(), () => this.lowerOnce(plan, needed));
  }

  private lowerOnce(plan: Plan, needed: Needed): Feed[] {
    switch (plan.kind) {
      case "array": {
        const { array, version } = plan;
        const { id } = version === undefined ? array : this.add({ kind: "past", array: array.id, version });
        return [{ source: { kind: "array", array: id, runOrder: runOrderOf(array.schema) }, steps: [] }];
      }
      case "view":
        this.views.add(plan.view.definition.name);
        return [plan.view.output];
      case "table":
        return [this.lowerTable(plan)];
      case "union":
        return plan.inputs.flatMap((input) => this.lower(input, needed));
      case "repeat": {
        const repeat = { kind: "repeat", column: plan.fields.length - 1 } as const;
        const feeds = this.lower(plan.input, new Set([...needed, repeat.column]));
        if (this.isQuery) return [{ source: { kind: "repeated", feeds, repeat }, steps: [] }];
        return feeds.map(({ source, steps }) => ({ source, steps: [...steps, repeat] }));
      }
      case "window":
        return [lowerWindow(plan, needed, this)];
      case "step":
        return this.lowerStep(plan, needed);
      case "join":
        return lowerJoin(plan, needed, this);
      case "aggregate":
        return [lowerAggregate(plan, this)];
      case "cluster":
        return [lowerCluster(plan, needed, this)];
      case "sort": {
        const { input, order, offset, limit, fields } = plan;
        const feeds = this.lower(input);
        return [{ source: { kind: "sorted", feeds, width: fields.length, order, offset, limit }, steps: [] }];
      }
    }
  }

  add<Body extends StageBody>(body: Body): Body & Pick<Stage, "id" | "owner"> {
    const { id, owner } = this.find(body) ?? { id: this.nextId(), owner: this.owner };
    const stage = { ...body, id, owner };
    if (![...this.stages, ...this.reused].some((other) => other.id === id)) this.stages.push(stage);
    return stage;
  }

  find(body: StageBody): Stage | undefined {
    const isAlike = ({ id: _, owner: __, checked: ___, ...other }: Stage): boolean => isDeepStrictEqual(other, body);
    const existing = this.existing.find(isAlike);
    if (existing) this.reused.add(existing);
    return existing ?? this.stages.find(isAlike);
  }

  /** A view keeps even its constant rows on the nodes, where its other stages read them. */
  private lowerTable({ table, fields }: PlanOf<"table">): Feed {
    const feed = { source: { kind: "table", table }, steps: [] } as const;
    if (this.isQuery) return feed;
    const columns = columnsLike(fields);
    const { source, values } = addMaterialisation([feed], [byHashOf([literal(0, "int64"), ...columns])], columns, this);
    return projectFeed({ source, steps: [] }, values);
  }

  private lowerStep({ input, step }: PlanOf<"step">, needed: Needed): Feed[] {
    if (step.kind === "filter")
      return this.lower(input, neededBy([step.condition], needed)).map((feed) => filterFeed(feed, step.condition));
    const expressions = step.expressions.map((each, column) => (needed.has(column) ? each : literal(null, each.type)));
    return this.lower(input, neededBy(expressions)).map((feed) => projectFeed(feed, expressions));
  }
}
