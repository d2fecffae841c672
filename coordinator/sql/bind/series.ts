import { call, columnAt, type Expression, literal, onlyIf } from "../../../shared/compute/expressions/expression.ts";
import { isInteger, isTime } from "../../../shared/data/types.ts";
import { DAY_MICROS } from "../../../shared/data/values/dates.ts";
import { filtered } from "../filters.ts";
import { ONE_ROW, type Plan, projected, unnamed } from "../plan.ts";
import { columnsLike } from "../stages.ts";
import type { SourceOf } from "../syntax.ts";
import { isUntyped } from "./coerce.ts";
import { Extension } from "./extension.ts";
import { periodOf } from "./forms.ts";
import type { TermBinder } from "./terms.ts";

const USAGE =
  "GENERATE_SERIES takes (first, last [, step]) as whole numbers, or as two times and an INTERVAL; for fractions, divide its values";

/** `GENERATE_SERIES` is one row, repeated. Each copy's number gives its value. Its one column is called `name`. */
export function bindSeries(source: SourceOf<"series">, name: string, binder: TermBinder): Plan {
  const [first, last, step] = source.args;
  if (!last || source.args.length > 3) binder.refuse(source, USAGE);
  const ends = [first, last].map((term) => binder.bind(term));
  // Counting the shortest months gives a few copies too many, which the filter then drops.
  const months = (step && periodOf(step)?.micros === 0 && periodOf(step)?.months) || 0;
  const stride = months
    ? literal(28 * DAY_MICROS * months, "interval")
    : step
      ? binder.bind(step)
      : literal(1, "int64");
  const isOfTime = !isInteger(stride.type);
  const fits = (value: Expression, i: number): boolean =>
    isUntyped(value) || (!isOfTime ? isInteger(value.type) : i < 2 ? isTime(value.type) : value.type === "interval");
  if (![...ends, stride].every(fits)) binder.refuse(source, USAGE);
  if (stride.kind === "literal" && stride.value === 0) binder.refuse(step, "the step of a series cannot be 0");

  const [type, stepType] = isOfTime ? (["timestamp", "interval"] as const) : (["int64", "int64"] as const);
  const extension = new Extension(ONE_ROW);
  const given = [...ends, stride].map((value, i) =>
    extension.resolve(binder.cast(value, i < 2 ? type : stepType, source.args[i] ?? source)),
  );
  const steps = call("//", [call("-", [given[1], given[0]], stepType), given[2]], "int64");
  const input = projected(extension.plan, unnamed([...given, call("+", [steps, literal(1, "int64")], "int64")]));
  const [start, end, size] = columnsLike(input.fields);
  const times = (factor: Expression): Expression => call("*", [columnAt(3, "int64"), factor], "int64");
  const value = months
    ? call("plus months", [start, times(literal(months, "int64"))], type)
    : call("+", [start, times(size)], type);
  const isInside = onlyIf(
    call(">", [size, literal(0, stepType)], "bool"),
    call("<=", [value, end], "bool"),
    call(">=", [value, end], "bool"),
  );
  return projected(filtered({ kind: "repeat", input, fields: input.fields }, isInside), [{ name, expression: value }]);
}
