import type { AggregateCall } from "../../../shared/compute/aggregates/aggregator.ts";
import { call, type Expression, literal, onlyIf } from "../../../shared/compute/expressions/expression.ts";
import type { FrameSpec } from "../../../shared/compute/windows/frames.ts";
import { WINDOW_FUNCTIONS, type WindowFunction } from "../../../shared/compute/windows/functions.ts";
import type { WindowCall } from "../../../shared/compute/windows/window.ts";
import { foldName } from "../../../shared/data/schema.ts";
import { isInteger, isNumeric, isTime } from "../../../shared/data/types.ts";
import type { SortTerm } from "../plan.ts";
import type { FrameEdge, OrderItem, Select, TermOf, WindowTerm } from "../syntax.ts";
import { isUntyped } from "./coerce.ts";
import { windowValue } from "./deferred.ts";
import { bindConstant, bindCount, type TermBinder } from "./terms.ts";

const WHOLE_PARTITION: FrameSpec = { unit: "ROWS", start: -Infinity, end: Infinity };
const UP_TO_PEERS: FrameSpec = { unit: "RANGE", start: -Infinity, end: 0 };
const NO_VIEW = "a view cannot keep a window function current, as one row can change the results of all that follow it";

export function rowNumber(partition: readonly Expression[], order: readonly SortTerm[]): Expression {
  return windowValue({
    call: { name: "ROW_NUMBER", args: [], type: "int64", frame: WHOLE_PARTITION },
    partition,
    order,
  });
}

/** `STRING_AGG` of a group: a window gives the text to the group's first row, and `MIN` takes it from there. */
export function joinedInGroup(own: Omit<WindowCall, "frame">, order: readonly SortTerm[]): AggregateCall {
  const text = windowValue({ call: { ...own, frame: WHOLE_PARTITION }, partition: [], order });
  const isFirst = call("=", [rowNumber([], order), literal(1, "int64")], "bool");
  return { name: "MIN", args: [onlyIf(isFirst, text)], type: "string" };
}

export function bindOrder(items: readonly OrderItem[] | undefined, binder: TermBinder): SortTerm[] {
  return (items ?? []).map(({ term, ...direction }) => ({ expression: binder.bind(term), ...direction }));
}

/** A call with `OVER`. `aggregateOf` binds it as an aggregate. */
export function bindWindow(
  term: TermOf<"call">,
  over: WindowTerm,
  named: Select["windows"],
  binder: TermBinder,
  aggregateOf: () => Omit<WindowCall, "frame">,
): Expression {
  if (binder.binding.isView)
    binder.refuse(
      term,
      `${NO_VIEW}; use it in the query that reads the view. A view can keep ARG_MAX(x, time) of each group, or a SIMILARITY JOIN with a BOX as a moving window`,
    );
  const own = WINDOW_FUNCTIONS.get(term.name);
  const bound = own ? functionCall(term, own, binder) : aggregateOf();
  const window = writtenOut(over, named ?? [], binder);
  const partition = (window.partitionBy ?? []).map((each) => binder.bind(each));
  const order = bindOrder(window.orderBy, binder);
  return windowValue({ call: { ...bound, frame: bindFrame(window, order, binder) }, partition, order });
}

function functionCall(
  term: TermOf<"call">,
  { takes, needs, result }: WindowFunction,
  binder: TermBinder,
): AggregateCall {
  const { name } = term;
  if (term.distinct || term.filter || term.orderBy)
    binder.refuse(term, `${name} is no aggregate, so it takes no DISTINCT, FILTER or ORDER BY of its own`);
  if (term.args.length < needs || term.args.length > takes.length)
    binder.refuse(
      term,
      `${name} takes ${takes.length === 0 ? "no arguments" : `(${takes.map((each, i) => (i < needs ? each : `[${each}]`)).join(", ")})`}`,
    );
  const given = term.args.map((arg) => binder.bind(arg));
  const values = binder.alike(
    given.filter((_, i) => takes[i] === "value"),
    term,
    `the value and the default of ${name}`,
  );
  const args = given.map((arg, i) => {
    if (takes[i] === "value") return values[Math.min(i, values.length - 1)];
    return isInteger(arg.type) || isUntyped(arg)
      ? binder.cast(arg, "int64", term.args[i])
      : binder.refuse(term.args[i], `expected a whole number, but this is of type ${arg.type}`);
  });
  return { name, args, type: result ?? values[0].type };
}

/** `window` with all that it takes from the named windows, each of which may build on an earlier one. */
function writtenOut(window: WindowTerm, named: NonNullable<Select["windows"]>, binder: TermBinder): WindowTerm {
  let [whole, before] = [window, named.length];
  for (let { base } = window; base; base = named[before].window.base) {
    const wanted = foldName(base.text);
    before = named.slice(0, before).findIndex(({ name }) => foldName(name.text) === wanted);
    if (before < 0) binder.refuse(base, `no WINDOW clause defines ${base.text}`);
    const { partitionBy, orderBy, frame } = named[before].window;
    if (whole.partitionBy || (whole.orderBy && orderBy) || (whole.frame && frame))
      binder.refuse(base, `a window that builds on ${base.text} can add only the ORDER BY and the frame that it lacks`);
    whole = { ...whole, partitionBy, orderBy: whole.orderBy ?? orderBy, frame: whole.frame ?? frame };
  }
  return whole;
}

function bindFrame({ frame }: WindowTerm, order: readonly SortTerm[], binder: TermBinder): FrameSpec {
  if (!frame) return UP_TO_PEERS;
  const { unit } = frame;
  const offsetOf = ({ sign, offset }: FrameEdge): number => {
    if (!offset) return sign === 0 ? 0 : sign * Infinity;
    return sign * (unit === "RANGE" ? rangeOffset(offset, order, binder) : bindCount(offset, binder.binding)) + 0;
  };
  const [start, end] = [offsetOf(frame.start), offsetOf(frame.end)];
  if (start === Infinity || end === -Infinity || frame.start.sign > frame.end.sign)
    binder.refuse(frame.start, "this frame ends before it starts");
  return { unit, start, end };
}

function rangeOffset(term: NonNullable<FrameEdge["offset"]>, order: readonly SortTerm[], binder: TermBinder): number {
  const type = order.length === 1 ? order[0].expression.type : "string";
  if (type === "string" || type === "bool")
    binder.refuse(term, "RANGE with an offset needs an ORDER BY of just one number or time");
  const given = bindConstant(term, binder.binding);
  const wanted = isTime(type) || type === "interval" ? "interval" : "double";
  const offset =
    isUntyped(given) || (isNumeric(given.type) && wanted === "double") ? binder.cast(given, wanted, term) : given;
  const size = offset.kind === "literal" && offset.type === wanted ? Number(offset.value ?? Number.NaN) : Number.NaN;
  return size >= 0 && size < Infinity
    ? size
    : binder.refuse(term, `expected ${wanted === "double" ? "a number" : "an INTERVAL"} from 0 up`);
}
