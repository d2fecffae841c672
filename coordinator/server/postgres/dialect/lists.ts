/** Lists, which are texts here (`shared/data/values/lists.ts`). The type of their items is known only while they are bound. */
import { call, type Expression, literal, onlyIf, orElse } from "../../../../shared/compute/expressions/expression.ts";
import { STRING_AGG } from "../../../../shared/compute/windows/window.ts";
import { type DataType, isInteger, isNumeric } from "../../../../shared/data/types.ts";
import { itemsOf } from "../../../../shared/data/values/lists.ts";
import { type Binder, callOf, type Form, folded, isPlaceholder, type Term } from "../../../sql/index.ts";
import { listTypeOf, typeOf } from "../values/types.ts";
import { argumentsOf, type Call, computed, postgresTypeOf, typed } from "./calls.ts";

const ONLY_SELECTED = "takes one list, in the select list or after FROM; to insert many rows, use VALUES or COPY";

function itemTypeOf(list: Expression, binder: Binder): DataType {
  const postgresType = postgresTypeOf(list, binder);
  return postgresType === "int2vector" ? "int64" : (typeOf({ type: "string", postgresType }).item?.holds ?? "string");
}

function apply(name: string, type: DataType, ...args: Expression[]): Expression {
  return folded(call(name, args, type));
}

function inBraces(items: Expression): Expression {
  return apply("||", "string", apply("||", "string", literal("{", "string"), items), literal("}", "string"));
}

/** The place that a list's nth item has. */
function placeOf(list: Expression, nth: Expression): Expression {
  return apply("+", "int64", apply("list start", "int64", list), apply("-", "int64", nth, literal(1, "int64")));
}

function itemAt(list: Expression, place: Expression, term: Call, binder: Binder): Expression {
  return binder.cast(apply("list item", "string", list, place), itemTypeOf(list, binder), term);
}

/** A function of a list's first dimension, which is NULL for an empty list. */
function extent(of: (list: Expression, length: Expression) => Expression): Form {
  return (term, binder) => {
    const [list, dimension] = argumentsOf(term, binder, ["string", "int64"]);
    const length = apply("list length", "int64", list);
    const tests = [apply(">", "bool", length, literal(0, "int64")), apply("=", "bool", dimension, literal(1, "int64"))];
    return onlyIf(folded({ kind: "and", args: tests, type: "bool" }), of(list, length));
  };
}

/** With a constant list it is `IN`, by which chunks are skipped and indexes used. */
function isAmong(term: Call, binder: Binder): Expression {
  const [operand, written] = term.args;
  const { start, end } = written;
  const among = (list: readonly Term[]): Expression =>
    list.length === 0
      ? literal(0, "bool")
      : binder.bind({ kind: "in", operand, list, start: term.start, end: term.end });
  if (written.kind === "call" && written.name === "ARRAY") return among(written.args);
  const [value, given] = [binder.bind(operand), binder.bind(written)];
  if (given.type !== "string") binder.refuse(written, `expected a list, but this is of type ${given.type}`);
  const list = isPlaceholder(given) ? given.standIn(value.type, true) : given;
  if (list.kind !== "literal") {
    if (value.type !== "string" && !isInteger(value.type))
      binder.refuse(written, `only a constant list can hold ${value.type} values`);
    return apply("list has", "bool", list, binder.cast(value, "string", operand));
  }
  if (list.value === null) return literal(null, "bool");
  const holdsNumbers = isNumeric(itemTypeOf(list, binder));
  return among(
    itemsOf(String(list.value)).map((text): Term => {
      if (text === null) return { kind: "null", start, end };
      return { kind: holdsNumbers && /^-?\d/.test(text) ? "number" : "string", text, start, end };
    }),
  );
}

function aggregate(term: Call, binder: Binder, orEmpty = false): Expression {
  if (term.args.length !== 1) binder.refuse(term, "ARRAY_AGG takes one argument");
  const [item] = term.args;
  const list = inBraces(binder.bind({ ...term, name: STRING_AGG, args: [callOf("list items", [item], item)] }));
  return typed(orEmpty ? orElse(list, "{}") : list, listTypeOf(binder.bind(item).type).name);
}

/** `ARRAY(SELECT x FROM … ORDER BY y)` is an aggregate of that query's rows. */
function listOfQuery(term: Call, binder: Binder): Expression {
  const [given] = term.args;
  const query = given.kind === "value of" && given.query.kind === "select" ? given.query : undefined;
  const [item, second] = query?.items ?? [];
  const isPlain =
    query && !(query.distinct || query.distinctOn || query.groupBy || query.having || query.limit || query.offset);
  if (!isPlain || item.kind !== "term" || second)
    return binder.refuse(term, "ARRAY(…) takes a SELECT of one value, with no more than FROM, WHERE and ORDER BY");
  const orderBy = query.orderBy?.map((each) => (each.term.kind === "number" ? { ...each, term: item.term } : each));
  const all: Term = { ...term, name: "list of all", args: [item.term], orderBy };
  return binder.bind({
    ...given,
    kind: "value of",
    query: { ...query, items: [{ kind: "term", term: all }], orderBy: undefined },
  });
}

export const LISTS: Record<string, Form> = {
  "= ANY": isAmong,
  "[]": (term, binder) => {
    const [list, place] = argumentsOf(term, binder, ["string", "int64"]);
    return itemAt(list, place, term, binder);
  },
  "::[]": ({ args }, binder) => {
    const [list, { type }] = args.map((arg) => binder.bind(arg));
    if (list.type !== "string") binder.refuse(args[0], `${list.type} cannot be cast to a list`);
    return typed(isPlaceholder(list) ? list.standIn(type, true) : list, listTypeOf(type).name);
  },
  ARRAY: (term, binder) => {
    const items = binder.alike(
      term.args.map((arg) => binder.bind(arg)),
      term,
      "the items of a list",
    );
    if (items.some((item) => postgresTypeOf(item, binder)?.startsWith("_")))
      binder.refuse(term, "there are no lists of lists");
    const inside = items.length > 0 ? apply("list items", "string", ...items) : literal("", "string");
    return typed(inBraces(inside), listTypeOf(items.at(0)?.type ?? "string").name);
  },
  "ARRAY OF": listOfQuery,
  ARRAY_AGG: (term, binder) => aggregate(term, binder),
  "list of all": (term, binder) => aggregate(term, binder, true),
  "list items": ({ args }, binder) =>
    call(
      "list items",
      args.map((arg) => binder.bind(arg)),
      "string",
    ),
  "list length to unnest": computed("list length to unnest", ["string"], "int64"),
  UNNEST: (term, binder) => {
    if (term.args.length !== 2) binder.refuse(term, `UNNEST ${ONLY_SELECTED}`);
    const [list, nth] = argumentsOf(term, binder, ["string", "int64"]);
    return itemAt(list, placeOf(list, nth), term, binder);
  },
  GENERATE_SUBSCRIPTS: (term, binder) => {
    if (term.args.length !== 3) binder.refuse(term, `GENERATE_SUBSCRIPTS ${ONLY_SELECTED}`);
    const [list, , nth] = argumentsOf(term, binder, ["string", "int64", "int64"]);
    return onlyIf(apply("<=", "bool", nth, apply("list length", "int64", list)), placeOf(list, nth));
  },
  // PostgreSQL gives a record of an item `x` and its place `n`. Here those are the two items of a list.
  _PG_EXPANDARRAY: (term, binder) =>
    term.args.length === 2
      ? binder.bind(callOf("ARRAY", [{ ...term, name: "UNNEST" }, term.args[1]], term))
      : binder.refuse(term, `${term.name} ${ONLY_SELECTED}`),
  CARDINALITY: computed("list length", ["string"], "int64"),
  ARRAY_LENGTH: extent((_, length) => length),
  ARRAY_LOWER: extent((list) => apply("list start", "int64", list)),
  ARRAY_UPPER: extent(placeOf),
  ARRAY_TO_STRING: computed("list joined", ["string", "string"], "string"),
  STRING_TO_ARRAY: computed("list of parts", ["string", "string"], "string", "_text"),
  PARSE_IDENT: computed("list of names", ["string"], "string", "_text"),
};
