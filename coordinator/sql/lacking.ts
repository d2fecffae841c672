/** SQL that other databases take and arrayview does not, with the nearest thing that works. */

const ONE_BY_ONE =
  "each statement commits on its own, but for those between BEGIN and COMMIT over PostgreSQL's protocol";
const GROUPINGS = "write each grouping as a SELECT of its own, and join those with UNION ALL";
const NO_PATTERNS = "use ~, LIKE, ILIKE, STARTS_WITH, CONTAINS or SPLIT_PART";
const NO_LISTS = "keep each element in a row of its own, or join texts with STRING_AGG";
const CHECK_BY_VIEW = "a view that selects the offending rows shows them";
const BY_TOKENS = "access is by tokens, which can be read-only";
const BY_CLIENT = "do that in the program that sends the statements";
const NO_IDS = "give each row its id, as with ROW_NUMBER() OVER ()";
const IN_UTC = "all times are in UTC; add an INTERVAL to shift one";
const LOOKS_AFTER_ITSELF = "the cluster merges its files and samples its rows by itself";

/** By the words and symbols that begin it. */
export const LACKING_SYNTAX = adviceByName({
  "BEGIN, START TRANSACTION, COMMIT, ROLLBACK, SAVEPOINT, SET TRANSACTION": ONE_BY_ONE,
  "WITH RECURSIVE": "CLUSTER_MIN follows chains of neighbours, and GENERATE_SERIES counts",
  LATERAL: "use a subquery in the select list, or rank the rows of a JOIN with ROW_NUMBER()",
  "GROUPING SETS, WITH ROLLUP": GROUPINGS,
  "SIMILAR TO, REGEXP, RLIKE, GLOB": NO_PATTERNS,
  COLLATE: "texts are ordered by code point; order by LOWER(x) to ignore letter case",
  "AT TIME ZONE, SET TIME ZONE": IN_UTC,
  OVERLAPS: "write a.start < b.stop AND b.start < a.stop",
  "BETWEEN SYMMETRIC": "write BETWEEN LEAST(a, b) AND GREATEST(a, b)",
  "ARRAY [": NO_LISTS,
  "TABLESAMPLE, USING SAMPLE": "filter by the key, as in WHERE id % 100 = 0",
  "FOR UPDATE, FOR SHARE, LOCK TABLE": "a query sees one version, and waits for no writer",
  TOP: "write LIMIT at the end",
  "WITH TIES": "write QUALIFY RANK() OVER (ORDER BY …) <= n",
  EXCLUDE: "list the columns that you want, or in a window narrow the frame",
  "IGNORE NULLS, RESPECT NULLS": "leave the NULLs out with WHERE or FILTER, or use ARG_MAX(x, t)",
  "BY NAME, CORRESPONDING": "list the same columns in the same order on each side",
  "PIVOT, UNPIVOT": "write an aggregate with FILTER (WHERE …) for each column, or UNION ALL",
  "WITH ORDINALITY": "number the rows with ROW_NUMBER() OVER (ORDER BY …)",
  RETURNING: "SELECT the rows before or after the change",
  MERGE: "write INSERT … ON CONFLICT … DO UPDATE, or UPDATE … FROM",
  "ON DUPLICATE KEY, ON CONSTRAINT": "write ON CONFLICT (the key's columns)",
  "DEFAULT VALUES, DEFAULT, SET DEFAULT": "a column that is not given is NULL",
  COPY: "use arrayview load and arrayview sql -o FILE, or PostgreSQL's protocol",
  UNIQUE: "only the PRIMARY KEY is kept unique",
  "CHECK, REFERENCES, FOREIGN KEY, ADD CONSTRAINT, DROP CONSTRAINT": CHECK_BY_VIEW,
  "ADD PRIMARY KEY, SET NOT NULL, DROP NOT NULL": "create a new table like that, and fill it with INSERT … SELECT",
  "GENERATED, AUTO_INCREMENT, CREATE SEQUENCE": NO_IDS,
  "CREATE TEMP, CREATE TEMPORARY, CREATE UNLOGGED": "create an ordinary one and DROP it later, or use WITH",
  "CREATE SCHEMA, CREATE DATABASE, DROP SCHEMA, DROP DATABASE, USE": "a cluster has one set of names",
  "CREATE TRIGGER": "watch a materialized view",
  "CREATE FUNCTION, CREATE PROCEDURE, CREATE MACRO, CALL, DECLARE": BY_CLIENT,
  "CREATE TYPE, CREATE DOMAIN, CREATE EXTENSION": "the types and functions are fixed",
  "PREPARE, EXECUTE": "send the statement with parameters for $1, $2…",
  "GRANT, REVOKE, CREATE USER, CREATE ROLE": BY_TOKENS,
  "RESTART IDENTITY": "there are no sequences, so leave it out",
  SUMMARIZE: "select MIN, MAX and COUNT of the columns",
  "COMMENT ON": "keep notes in a table of their own",
  REFRESH: "a materialized view is always current",
  "VACUUM, ANALYZE, REINDEX, CHECKPOINT": LOOKS_AFTER_ITSELF,
});

export const LACKING_FUNCTIONS = adviceByName({
  "ROLLUP, CUBE, GROUPING": GROUPINGS,
  "REGEXP_MATCHES, REGEXP_MATCH, REGEXP_LIKE, REGEXP_REPLACE, REGEXP_EXTRACT": NO_PATTERNS,
  "ARRAY, ARRAY OF, = ANY, [], ::[], ARRAY_AGG, LIST, JSON_AGG, UNNEST, STRING_SPLIT, STRING_TO_ARRAY": NO_LISTS,
  "RANDOM, UUID, GEN_RANDOM_UUID":
    "a query's answer follows from the rows alone; to shuffle those, ORDER BY MD5(id::text)",
  "FIRST, LAST": "write ARG_MIN(value, time) or ARG_MAX(value, time)",
  MODE: "GROUP BY the value, and keep the greatest COUNT(*)",
  "QUANTILE, APPROX_QUANTILE": "write QUANTILE_CONT(x, 0.5) or QUANTILE_DISC(x, 0.5)",
  APPROX_COUNT_DISTINCT: "write COUNT(DISTINCT x)",
  "COVAR_POP, COVAR_SAMP": "write REGR_SLOPE(y, x) * VAR_POP(x), or with VAR_SAMP",
  "TO_CHAR, STRFTIME": "cast the value to TEXT, and cut it or fill it, as in LEFT(day::text, 7) for a month",
  "FORMAT, PRINTF": "use CONCAT",
  "INTERVAL, MAKE_INTERVAL, DATE_ADD, DATEADD": "write t + n * INTERVAL '1 day'",
  LAST_DAY: "write DATE_TRUNC('month', t) + INTERVAL '1 month' - INTERVAL '1 day'",
  "DAYNAME, MONTHNAME": "write a CASE on DAYOFWEEK(t) or MONTH(t)",
  "TO_DATE, STRPTIME, TO_NUMBER": "cast the text, or use MAKE_DATE",
  AGE: "subtract the two times, or use DATE_DIFF('year', a, b)",
  TIMEZONE: IN_UTC,
  OVERLAY: "join the parts with SUBSTR and ||",
  NEXTVAL: NO_IDS,
  "GENERATE_SERIES, RANGE": "a series stands after FROM, as GENERATE_SERIES(first, last, step)",
  CLUSTER_SIZE: "GROUP BY the CLUSTER_MIN of a subquery or a view, and COUNT(*)",
  "READ_CSV, READ_CSV_AUTO, READ_PARQUET": "use arrayview load --create",
});

export const LACKING_TYPES = adviceByName({
  "NUMERIC, DECIMAL, MONEY": "use DOUBLE PRECISION, or BIGINT in the smallest unit",
  "SERIAL, BIGSERIAL": `use BIGINT, and ${NO_IDS}`,
  "TIME, TIMETZ, INTERVAL": "use a TIMESTAMP, or a number of seconds",
  "UUID, JSON, JSONB, BYTEA, BLOB, XML": "use TEXT",
  "HUGEINT, UBIGINT": "use BIGINT, or TEXT",
});

export function lackingSource({ text }: { readonly text: string }): string {
  return `there is no ${text}(…) in FROM, where the only function is GENERATE_SERIES`;
}

function adviceByName(lists: Record<string, string>): ReadonlyMap<string, string> {
  return new Map(
    Object.entries(lists).flatMap(([names, advice]) => names.split(", ").map((name) => [name, advice] as const)),
  );
}
