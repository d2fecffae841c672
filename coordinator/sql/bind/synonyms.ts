/** The other names that PostgreSQL and DuckDB have for our functions, and the calls that are short for other terms. */
import { callOf, type Term, type TermOf } from "../syntax.ts";

type Call = TermOf<"call">;

/** `usage` has a word for each argument. */
interface Shorthand {
  readonly usage: string;
  expand(args: readonly Term[], term: Call): Term;
}

const OTHER_NAMES = {
  POWER: "^",
  "//": "DIV",
  COALESCE: "IFNULL",
  LENGTH: "LEN CHAR_LENGTH CHARACTER_LENGTH",
  LOWER: "LCASE",
  UPPER: "UCASE",
  TRIM: "BTRIM",
  STRPOS: "INSTR",
  STARTS_WITH: "PREFIX",
  ENDS_WITH: "SUFFIX",
  DATE_PART: "DATEPART",
  DATE_TRUNC: "DATETRUNC",
  DATE_DIFF: "DATEDIFF",
  NOW: "TRANSACTION_TIMESTAMP STATEMENT_TIMESTAMP",
  AVG: "MEAN",
  MIN: "ANY_VALUE",
  BOOL_AND: "EVERY",
  ARG_MIN: "MIN_BY ARGMIN",
  ARG_MAX: "MAX_BY ARGMAX",
  STRING_AGG: "GROUP_CONCAT LISTAGG",
};

const NAMES = new Map(
  Object.entries(OTHER_NAMES).flatMap(([name, others]) => others.split(" ").map((other) => [other, name])),
);

function text(value: string, { start, end }: Call): Term {
  return { kind: "string", text: value, start, end };
}

function cast(operand: Term, type: "int64" | "date" | "interval", { start, end }: Call): Term {
  return { kind: "cast", operand, type, start, end };
}

function field(name: string): Shorthand {
  return {
    usage: "time",
    expand: ([time], term) => cast(callOf("DATE_PART", [text(name, term), time], term), "int64", term),
  };
}

/** `name(fraction) WITHIN GROUP (ORDER BY value)`. The parser gives the value as the call's own order. */
function percentile(name: string): Shorthand {
  return {
    usage: "fraction",
    expand: ([fraction], term) => ({
      ...term,
      name,
      args: [...(term.orderBy ?? []).map((item) => item.term), fraction],
    }),
  };
}

const SHORTHANDS = new Map<string, Shorthand>(
  Object.entries({
    ILIKE: {
      usage: "text, pattern",
      expand: (args, term) =>
        callOf(
          "LIKE",
          args.map((arg) => callOf("LOWER", [arg], arg)),
          term,
        ),
    },
    IF: {
      usage: "condition, then, else",
      expand: ([when, then, otherwise], { start, end }) => ({
        kind: "case",
        branches: [[when, then]],
        otherwise,
        start,
        end,
      }),
    },
    DATE: { usage: "time", expand: ([time], term) => cast(time, "date", term) },
    TODAY: { usage: "", expand: (_, term) => cast(callOf("NOW", [], term), "date", term) },
    TIME_BUCKET: {
      usage: "width, time",
      expand: (args, term) => callOf("DATE_BIN", [...args, text("2000-01-03", term)], term),
    },
    COUNT_IF: {
      usage: "condition",
      expand: ([own], term) => ({
        ...term,
        name: "COUNT",
        args: [],
        filter: term.filter ? { ...own, kind: "and", args: [term.filter, own] } : own,
      }),
    },
    PERCENTILE_CONT: percentile("QUANTILE_CONT"),
    PERCENTILE_DISC: percentile("QUANTILE_DISC"),
    DAYOFWEEK: field("dow"),
    DAYOFYEAR: field("doy"),
    ...Object.fromEntries(
      ["YEAR", "QUARTER", "MONTH", "WEEK", "DAY", "HOUR", "MINUTE"].map((name) => [name, field(name)]),
    ),
  } satisfies Record<string, Shorthand>),
);

export const SYNONYMS = [...NAMES.keys(), ...SHORTHANDS.keys(), "CONCAT"];

/** The term that a call stands for, if it is not itself. */
export function meaningOf(term: Call, refuse: (why: string) => never): Term | undefined {
  const { name, args, orderBy } = term;
  if (name === "CONCAT" && args.length > 0) return { ...term, name: "CONCAT_WS", args: [text("", term), ...args] };
  if (name === "DATE_BIN" && args.at(0)?.kind === "string")
    return { ...term, args: args.with(0, cast(args[0], "interval", term)) };
  if (name === "LOG" && args.length === 2)
    return callOf(
      "/",
      args.toReversed().map((arg) => callOf("LOG2", [arg], arg)),
      term,
    );
  if (name.startsWith("PERCENTILE_") && SHORTHANDS.has(name) && (orderBy?.length !== 1 || orderBy[0].descending))
    refuse(`${name}(fraction) needs WITHIN GROUP (ORDER BY value), in rising order`);
  const [other, shorthand] = [NAMES.get(name), SHORTHANDS.get(name)];
  if (!shorthand) return other ? { ...term, name: other } : undefined;
  if (args.length !== (shorthand.usage.match(/\w+/g)?.length ?? 0)) refuse(`${name} takes (${shorthand.usage})`);
  const meaning = shorthand.expand(args, term);
  const isAggregate = name === "COUNT_IF" || name.startsWith("PERCENTILE_");
  if (!isAggregate && (term.distinct || term.filter || term.over || orderBy))
    refuse(`${name} is no aggregate, so it takes no DISTINCT, FILTER, ORDER BY or OVER`);
  return meaning;
}
