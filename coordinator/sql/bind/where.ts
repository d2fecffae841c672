import {
  anyOf,
  columnsIn,
  conjunctsOf,
  type Expression,
  shiftColumns,
} from "../../../shared/compute/expressions/expression.ts";
import { isTotal } from "../../../shared/compute/expressions/registry.ts";
import { filtered } from "../filters.ts";
import { joinedAll } from "../joins.ts";
import { outputsOf, type Plan, projected, withInputs } from "../plan.ts";
import { hasDeferred } from "./deferred.ts";
import { Extension } from "./extension.ts";

/** The rows of the inputs side by side, that meet the conditions. Those may have lookups. */
export function rowsMeeting(inputs: readonly Plan[], conditions: readonly Expression[]): Plan {
  const plain = joinedAll(
    inputs,
    conditions.filter((condition) => !hasDeferred(condition)),
  );
  return conditions
    .filter(hasDeferred)
    .flatMap((condition) => conjunctsOf(whereTrue(condition)))
    .reduce(filteredByLookups, plain);
}

/** A condition that reads one side of a join is tried before the join, which then stays as it would be without it. */
function filteredByLookups(plan: Plan, condition: Expression): Plan {
  if (plan.kind === "join" && isTotal(condition)) {
    const [left, right] = plan.inputs;
    const columns = columnsIn(condition).map((column) => column - left.fields.length);
    if (columns.every((column) => column < 0)) return withInputs(plan, [filteredByLookups(left, condition), right]);
    if (plan.keeps === "matches" && !plan.nearest && columns.every((column) => column >= 0))
      return withInputs(plan, [left, filteredByLookups(right, shiftColumns(condition, -left.fields.length))]);
  }
  const extension = new Extension(plan);
  const [found, otherwise] = condition.kind === "coalesce" ? condition.args : [];
  const resolved = extension.resolve(
    condition,
    otherwise?.kind === "literal" && otherwise.value === 0 ? found : undefined,
  );
  return projected(filtered(extension.plan, resolved), outputsOf(plan));
}

/** A condition that is true for the same rows. It drops what only tells NULL from false, as `IN` needs a lookup for that. */
function whereTrue(condition: Expression): Expression {
  if (condition.kind === "and") return { ...condition, args: condition.args.map(whereTrue) };
  if (condition.kind !== "or") return condition;
  const canHold = (part: Expression): boolean =>
    !conjunctsOf(part).some((each) => each.kind === "literal" && each.value === null);
  const parts = condition.args.filter(canHold).map(whereTrue);
  return parts.length > 0 ? anyOf(parts) : condition;
}
