/**
 * A query's equi-joins. In general both inputs are stored anew by the hash of their keys. But if one is small, it is
 * read first, and only its rows, the *probes*, travel to the other input, whose rows an index can then find by key.
 *
 * In `stars JOIN wanted ON stars.id = wanted.id`, where `wanted` has 20 rows, those 20 are sent with the scan of
 * `stars`, and each node matches its own rows against them.
 */
import { sumOf, upTo } from "../../shared/base/collections.ts";
import { must } from "../../shared/base/errors.ts";
import {
  allOf,
  columnAt,
  columnsIn,
  type Expression,
  isNullOf,
  not,
  TRUE,
} from "../../shared/compute/expressions/expression.ts";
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
  inputsOf,
  isOnNodes,
  type Needed,
  neededBy,
  neededByWindow,
  type Plan,
  type PlanOf,
  picksRows,
  plansWithin,
  projected,
  sizesIn,
  unnamed,
  withInputs,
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
  return plansWithin(plan).some((each) => each.kind === "join" && each.equalities !== undefined);
}

export class Prober {
  constructor(
    private readonly transaction: Transaction,
    private readonly rowsOf: (plan: Plan) => AsyncIterable<Table>,
  ) {}

  /** A plan with the same rows in its `needed` columns, whose equi-joins probe where they can. */
  async withProbes(plan: Plan, needed: Needed = new Set(upTo(plan.fields.length))): Promise<Plan> {
    if (!hasEquiJoin(plan) || plan.kind === "cluster") return plan;
    const inputs: Plan[] = [];
    for (const [i, input] of inputsOf(plan).entries())
      inputs.push(await this.withProbes(input, neededOfInput(plan, i, needed)));
    const own = withInputs(plan, inputs);
    if (own.kind !== "join" || !own.equalities) return own;

    const sizes = own.inputs.map((input) => this.guessRows(input));
    const [smaller, larger]: Side[] = sizes[0] <= sizes[1] ? [0, 1] : [1, 0];
    const first = sizes[smaller] < Infinity ? await this.probe(own, smaller, needed) : undefined;
    return first ?? (sizes[larger] <= MOST_PROBES ? await this.probe(own, larger, needed) : undefined) ?? own;
  }

  /** Undefined if the rows of that side cannot serve as probes. */
  private async probe(join: PlanOf<"join">, side: Side, needed: Needed): Promise<Plan | undefined> {
    const { inputs, keeps, equalities = [] } = join;
    const rest = beyondKeys(join);
    // A left row of an outer join finds out by itself that it has no match, if the keys alone decide that.
    const isOuter = keeps !== "matches" && side === 1;
    if ((keeps !== "matches" && equalities.length === 0) || (isOuter && rest)) return undefined;
    const canMatch = keeps === "matches" || isOuter;

    const offset = inputs[0].fields.length;
    const mapped = equalities.map((part) => must(equalityOf(part, { offset }), "a join's keys"));
    const [ownKeys, keys] = [side, 1 - side].map((each) => mapped.map((pair) => pair[each]));
    const read = neededBy([rest], needed);
    const columns = upTo(inputs[side].fields.length).filter((column) => canMatch && read.has(column + side * offset));
    const probes = await this.read(inputs[side], ownKeys, columns, isOuter);
    if (!probes) return undefined;

    const match: Match = { kind: "match", keys, probes: encodeTable(probes), isOuter };
    const sought = inputs[1 - side];
    if (canMatch && probesOf(match).mostAlike * fanOutOf(sought) <= MOST_FAN_OUT)
      return { ...join, probing: { side, match, columns } };
    // The general way reads the probes again, and a limit or a window may then keep other rows.
    if (isOuter || keys.length === 0 || plansWithin(inputs[side]).some(picksRows)) return undefined;
    // Falls back on the general way, but with only those rows of the other input that have one of the keys.
    const reduced = filtered(sought, allOf(probesOf(match).conditionsOn(keys)));
    return { ...join, inputs: side === 0 ? [inputs[0], reduced] : [reduced, inputs[1]] };
  }

  /** The keys and some columns of the rows that can match. Undefined if those are too many. */
  private async read(
    input: Plan,
    keys: readonly Expression[],
    columns: readonly number[],
    isOuter: boolean,
  ): Promise<Table | undefined> {
    const outputs = [...keys, ...columns.map((column) => columnAt(column, input.fields[column].type))];
    const condition = allOf(keys.map((key) => not(isNullOf(key)))) ?? TRUE;
    const known: Plan = { kind: "step", input, step: { kind: "filter", condition }, fields: input.fields };
    const tables: Table[] = [];
    let [rows, bytes] = [0, 0];
    for await (const table of this.rowsOf(projected(known, unnamed(outputs)))) {
      tables.push(table);
      if ((rows += table.length) > MOST_PROBES || (bytes += bytesOf(table)) > MOST_PROBE_BYTES) return undefined;
    }
    const types = outputs.map(({ type }) => type);
    return concatTables([...tables, tableOfRows(types, isOuter ? [types.map(() => null)] : [])]);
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
      case "union":
        return sumOf(plan.inputs, (input) => this.guessRows(input));
      case "aggregate":
        return plan.keys.length === 0 ? 1 : this.guessRows(plan.input) * GUESSED_SHARE;
      case "join": {
        if (!plan.probing) return Infinity;
        const { side, match } = plan.probing;
        const keepsAll = match.isOuter || match.keys.length === 0;
        return keepsAll ? this.guessRows(plan.inputs[1 - side]) : probesOf(match).distinct.size / GUESSED_SHARE;
      }
      default:
        return this.guessRows(plan.input) * (plan.kind === "step" && plan.step.kind === "filter" ? GUESSED_SHARE : 1);
    }
  }
}

function neededOfInput(plan: Plan, input: number, needed: Needed): Needed {
  switch (plan.kind) {
    case "join":
      return neededOfSide(plan, input, needed);
    case "union":
      return needed;
    case "aggregate":
      return neededBy(expressionsOf(plan));
    case "window":
      return neededBy(
        [...plan.partition, ...plan.order.map(({ expression }) => expression)],
        neededByWindow(plan, needed),
      );
    case "step": {
      const { step } = plan;
      if (step.kind === "filter") return neededBy([step.condition], needed);
      return neededBy(step.expressions.filter((_, column) => needed.has(column)));
    }
    default:
      return new Set(upTo(inputsOf(plan)[input].fields.length));
  }
}

function neededOfSide({ inputs, factors, condition, nearest }: PlanOf<"join">, side: number, needed: Needed): Needed {
  const read = neededBy([condition, ...sizesIn(factors)], needed);
  const placing = factors.flatMap(({ axes }) => axes.flatMap((mapped) => columnsIn(mapped[side])));
  const isRead = (column: number): boolean =>
    nearest !== undefined || read.has(column + side * inputs[0].fields.length);
  return new Set([...placing, ...upTo(inputs[side].fields.length).filter(isRead)]);
}

/** How many rows the plan's probing joins can make of one stored row. */
function fanOutOf(plan: Plan): number {
  if (plan.kind === "step" || plan.kind === "union") return Math.max(...inputsOf(plan).map(fanOutOf));
  if (plan.kind !== "join" || !plan.probing) return 1;
  const { match, side } = plan.probing;
  return probesOf(match).mostAlike * fanOutOf(plan.inputs[1 - side]);
}
