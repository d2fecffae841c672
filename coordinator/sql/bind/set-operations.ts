/**
 * `UNION ALL` is the rows of all its operands. The other set operations group those by all their columns, and count how
 * many of each group came from either side.
 */

import { checkLimit } from "../../../shared/base/limits.ts";
import { COUNT_ALL } from "../../../shared/compute/aggregates/aggregator.ts";
import { call, columnAt, type Expression, literal } from "../../../shared/compute/expressions/expression.ts";
import { withRows } from "../../../shared/data/columns/table.ts";
import { checkExtent } from "../extent.ts";
import { filtered } from "../filters.ts";
import { groupedBy, outputsOf, type Plan, projected, unionOf, unnamed } from "../plan.ts";
import { columnsLike } from "../stages.ts";
import type { SetOperation, ValueList } from "../syntax.ts";
import type { Binding } from "./binding.ts";
import { constantOf, isUntyped } from "./coerce.ts";
import { Scope } from "./scope.ts";
import { TermBinder } from "./terms.ts";

/** `plans` are those of its operands. */
export function bindSetOperation(operation: SetOperation, plans: readonly Plan[], binding: Binding): Plan {
  const { kind, all } = operation;
  const inputs = withCommonTypes(operation, plans, binding);
  const outputs = outputsOf(inputs[0]);
  const keys = columnsLike(inputs[0].fields);
  checkExtent(unionOf(inputs));
  if (kind === "UNION")
    return all ? unionOf(inputs) : projected({ ...groupedBy(unionOf(inputs), keys), byPartition: true }, outputs);

  const marked = inputs.map((input, side) =>
    projected(input, unnamed([...keys, ...[0, 1].map((own) => literal(own === side ? 1 : null, "int64"))])),
  );
  const [left, right] = [0, 1].map((side) => columnAt(keys.length + side, "int64"));
  const groups = {
    ...groupedBy(
      unionOf(marked),
      keys,
      [left, right].map((mark) => ({ ...COUNT_ALL, args: [mark] })),
    ),
    byPartition: true,
  };
  const copies = kind === "INTERSECT" ? call("LEAST", [left, right], "int64") : call("-", [left, right], "int64");
  const zero = literal(0, "int64");
  const kept = filtered(
    groups,
    kind === "EXCEPT" && !all ? call("=", [right, zero], "bool") : call(">", [copies, zero], "bool"),
  );
  if (!all) return projected(kept, outputs);
  const counted = projected(kept, [...outputs, ...unnamed([copies])]);
  return projected({ kind: "repeat", input: counted, fields: counted.fields }, outputs);
}

/** A quoted string or NULL in a select list takes its type from the other operands. */
function withCommonTypes({ kind, operands }: SetOperation, plans: readonly Plan[], binding: Binding): Plan[] {
  const [{ fields }] = plans;
  const binder = new TermBinder(binding, new Scope(binding.sql));
  const given = plans.map((plan, i) => {
    if (plan.fields.length !== fields.length)
      binder.refuse(
        operands[i],
        `each side of ${kind} must have as many columns, but this has ${plan.fields.length}, and the first has ${fields.length}`,
      );
    const written = plan.kind === "step" && plan.step.kind === "project" ? plan.step.expressions : [];
    return columnsLike(plan.fields).map((column, at) => (written[at] && isUntyped(written[at]) ? written[at] : column));
  });
  const columns = fields.map(({ name }, column) =>
    binder.alike(
      given.map((own) => own[column]),
      operands[1],
      `the sides of ${kind} in the column ${name}`,
    ),
  );
  return plans.map((plan, i) =>
    projected(
      plan,
      fields.map(({ name }, column) => ({ name, expression: columns[column][i] })),
    ),
  );
}

export function bindValues({ rows }: ValueList, binding: Binding): Plan {
  const binder = new TermBinder(binding, new Scope(binding.sql, binding.outer));
  const [{ length: width }] = rows;
  checkLimit(width, "columns", "the number of columns in a result");
  for (const row of rows)
    if (row.length !== width) binder.refuse(row[0], `this row has ${row.length} values, and the first has ${width}`);
  const columns = rows[0].map((first, i): Expression[] =>
    binder.alike(
      rows.map((row) => binder.bind(row[i])),
      first,
      `the values in column ${i + 1}`,
    ),
  );
  const fields = columns.map(([{ type }], i) => ({ name: `column${i + 1}`, type }));
  const values = rows.map((_, row) => columns.map((column) => constantOf(column[row])));
  return { kind: "table", ...withRows(fields, values) };
}
