/**
 * A query's equi-joins. In general both inputs are stored anew by the hash of their keys. But if one is small, it is
 * read first, and only its rows, the *probes*, travel to the other input, whose rows an index can then find by key.
 *
 * In `stars JOIN wanted ON stars.id = wanted.id`, where `wanted` has 20 rows, those 20 are sent with the scan of
 * `stars`, and each node matches its own rows against them.
 */
import { sumOf, upTo } from "../../shared/base/collections.ts";
import { must } from "../../shared/base/errors.ts";
import { allOf, call, columnAt, columnsIn, type Expression } from "../../shared/compute/expressions/expression.ts";
import { expressionsOf } from "../../shared/compute/plan/aggregation-spec.ts";
import { type Match, probesOf } from "../../shared/compute/plan/match.ts";
import type { Side } from "../../shared/compute/shapes/shape.ts";
import { encodeTable } from "../../shared/data/columns/encoding.ts";
import { bytesOf, concatTables, type Table, tableOfRows } from "../../shared/data/columns/table.ts";
import { partsOf } from "../execution/index.ts";
import {
  beyondKeys,
  equalityOf,
  filtered,
  isOnNodes,
  type Needed,
  neededBy,
  type Plan,
  type PlanOf,
  projected,
  sizesIn,
} from "../sql/index.ts";
import type { Transaction } from "../storage/index.ts";

/** Every request to a node carries the probes. */
const MOST_PROBES = 262_144;
const MOST_PROBE_BYTES = 16 * 2 ** 20;
/** A node matches a whole run at once, so a row may become only this many. */
const MOST_FAN_OUT = 8;
/** The share of its rows that a filter or a grouping is guessed to leave. */
const GUESSED_SHARE = 0.1;

export function hasEquiJoin(plan: Plan): boolean {
  if (plan.kind === "join") return plan.equalities !== undefined || plan.inputs.some(hasEquiJoin);
  return "input" in plan && hasEquiJoin(plan.input);
}

export class Prober {
  constructor(
    private readonly transaction: Transaction,
    private readonly rowsOf: (plan: Plan) => AsyncIterable<Table>,
  ) {}

  /** A plan with the same rows in its `needed` columns, whose equi-joins probe where they can. */
  async withProbes(plan: Plan, needed: Needed = new Set(upTo(plan.fields.length))): Promise<Plan> {
    if (!hasEquiJoin(plan) || plan.kind === "cluster") return plan;
    if ("input" in plan) return { ...plan, input: await this.withProbes(plan.input, neededOfInput(plan, needed)) };
    if (plan.kind !== "join") return plan;
    const left = await this.withProbes(plan.inputs[0], neededOfSide(plan, 0, needed));
    const right = await this.withProbes(plan.inputs[1], neededOfSide(plan, 1, needed));
    const join = { ...plan, inputs: [left, right] } as const;
    return join.equalities ? this.probe(join, needed) : join;
  }

  private async probe(join: PlanOf<"join">, needed: Needed): Promise<Plan> {
    const { inputs, keeps, equalities = [] } = join;
    const sizes = inputs.map((input) => this.guessRows(input));
    const side = sizes[0] <= sizes[1] ? 0 : 1;
    // Only the right input of an outer join can do without the rows that match nothing.
    if (sizes[side] === Infinity || (keeps !== "matches" && side === 1)) return join;

    const offset = inputs[0].fields.length;
    const mapped = equalities.map((part) => must(equalityOf(part, { offset }), "a join's keys"));
    const [ownKeys, keys] = [side, 1 - side].map((each) => mapped.map((pair) => pair[each]));
    const read = neededBy([beyondKeys(join)], needed);
    const { fields } = inputs[side];
    const columns = upTo(fields.length).filter((column) => keeps === "matches" && read.has(column + side * offset));
    const probes = await this.read(inputs[side], ownKeys, columns);
    if (!probes) return join;

    const match: Match = { kind: "match", keys, probes: encodeTable(probes) };
    const sought = inputs[1 - side];
    if (keeps === "matches" && probesOf(match).mostAlike * fanOutOf(sought) <= MOST_FAN_OUT)
      return { ...join, probing: { side, match, columns } };
    // The general way reads the probes again, and a limit may then keep other rows.
    if (hasLimit(inputs[side])) return join;
    // Falls back on the general way, but with only those rows of the other input that have one of the keys.
    const reduced = filtered(sought, allOf(probesOf(match).conditionsOn(keys)));
    return { ...join, inputs: side === 0 ? [inputs[0], reduced] : [reduced, inputs[1]] };
  }

  /** The keys and some columns of the rows that can match. Undefined if those are too many. */
  private async read(input: Plan, keys: readonly Expression[], columns: readonly number[]): Promise<Table | undefined> {
    const outputs = [...keys, ...columns.map((column) => columnAt(column, input.fields[column].type))];
    const condition = must(allOf(keys.map((key) => call("NOT", [call("IS NULL", [key], "bool")], "bool"))), "a key");
    const known: Plan = { kind: "step", input, step: { kind: "filter", condition }, fields: input.fields };
    const named = outputs.map((expression) => ({ name: "", expression }));
    const types = outputs.map(({ type }) => type);
    const tables = [tableOfRows(types, [])];
    let [rows, bytes] = [0, 0];
    for await (const table of this.rowsOf(projected(known, named))) {
      tables.push(table);
      if ((rows += table.length) > MOST_PROBES || (bytes += bytesOf(table)) > MOST_PROBE_BYTES) return undefined;
    }
    return concatTables(tables);
  }

  /** Infinite for a join that does not probe, which is too dear to be run on trial. */
  private guessRows(plan: Plan): number {
    const { transaction } = this;
    switch (plan.kind) {
      case "table":
        return plan.table.length;
      case "array":
        return transaction.snapshot.chunksOf(plan.array.id).rows;
      case "view": {
        const { output } = plan.view;
        return isOnNodes(output) ? sumOf(partsOf(transaction.snapshot, output.source), ({ rows }) => rows) : 0;
      }
      case "sort":
        return Math.min(plan.limit, this.guessRows(plan.input));
      case "join":
        return plan.probing ? probesOf(plan.probing.match).distinct.size / GUESSED_SHARE : Infinity;
      default:
        return this.guessRows(plan.input) * (plan.kind === "step" && plan.step.kind === "project" ? 1 : GUESSED_SHARE);
    }
  }
}

function neededOfInput(plan: PlanOf<"step" | "aggregate" | "sort">, needed: Needed): Needed {
  if (plan.kind === "sort") return new Set(upTo(plan.input.fields.length));
  if (plan.kind === "aggregate") return neededBy(expressionsOf(plan));
  const { step } = plan;
  if (step.kind === "filter") return neededBy([step.condition], needed);
  return neededBy(step.expressions.filter((_, column) => needed.has(column)));
}

function neededOfSide({ inputs, factors, condition, nearest }: PlanOf<"join">, side: Side, needed: Needed): Needed {
  const read = neededBy([condition, ...sizesIn(factors)], needed);
  const placing = factors.flatMap(({ axes }) => axes.flatMap((mapped) => columnsIn(mapped[side])));
  const isRead = (column: number): boolean =>
    nearest !== undefined || read.has(column + side * inputs[0].fields.length);
  return new Set([...placing, ...upTo(inputs[side].fields.length).filter(isRead)]);
}

function hasLimit(plan: Plan): boolean {
  if (plan.kind === "join") return plan.inputs.some(hasLimit);
  return plan.kind === "sort" || ("input" in plan && hasLimit(plan.input));
}

/** How many rows the plan's probing joins can make of one stored row. */
function fanOutOf(plan: Plan): number {
  if (plan.kind === "step") return fanOutOf(plan.input);
  if (plan.kind !== "join" || !plan.probing) return 1;
  const { match, side } = plan.probing;
  return probesOf(match).mostAlike * fanOutOf(plan.inputs[1 - side]);
}
