import { asNumbers, numberColumn, valueAt } from "../../data/columns/column.ts";
import { isInteger, isNumeric, isTime } from "../../data/types.ts";
import { convertColumn } from "../../data/values/convert.ts";
import { datesOf, daysOf } from "../../data/values/dates.ts";
import { showValue } from "../../data/values/display.ts";
import { SQL_SPELLING } from "../../data/values/spelling.ts";
import { type ScalarFunction, unlisted } from "./function.ts";
import { round } from "./maths.ts";

/** Unlike loading, which refuses to lose anything, a cast between numbers rounds, and one to a date drops the time of day. The call's type is the target. */
export const cast: ScalarFunction = {
  signature: unlisted,
  isMonotone: ([{ type }], to) => (isNumeric(type) && isNumeric(to)) || (isTime(type) && isTime(to)),
  isTotal: ([{ type }], to) =>
    to === "string" ||
    (isNumeric(type) && to === "double") ||
    (isInteger(type) && to === "int64") ||
    (isTime(type) && isTime(to)),
  apply([column], { result: to, types: [from], onFailure }) {
    let source = column;
    let type = from;
    if (column.kind === "number" && isNumeric(from) && isNumeric(to) && !(isInteger(from) && isInteger(to))) {
      source = numberColumn(isInteger(to) ? column.values.map(round) : column.values, column.nulls);
      type = "double";
    }
    const refuse = (row: number, reason: string): void =>
      onFailure(row, `cannot cast to ${to}: ${showValue(valueAt(column, row), from)} ${reason}`);
    // A fixed spelling, because a value must not depend on the rows that happen to be evaluated with it.
    if (to !== "date") return convertColumn(source, type, to, refuse, SQL_SPELLING);
    return datesOf(daysOf(asNumbers(convertColumn(source, type, "timestamp", refuse, SQL_SPELLING))));
  },
};
