/** Our errors as PostgreSQL's clients expect them: with the SQLSTATE that it gives the same fault, and a position. */

import { ArrayViewError, type ErrorCode } from "../../../shared/base/errors.ts";
import { placeOf, withoutPlace, withoutQuotedLine } from "../../../shared/base/placed.ts";
import { KEY_IS_TAKEN } from "../../ingest/index.ts";

/** The faults that only this protocol has. */
const STATES = {
  unsupported: ["0A000", "bad_sql"],
  protocol: ["08P01", "bad_input"],
  badEncoding: ["22021", "bad_input"],
  badSetting: ["22023", "bad_sql"],
  badBinary: ["22P03", "bad_input"],
  badCopy: ["22P04", "bad_input"],
  inTransaction: ["25001", "bad_sql"],
  readOnly: ["25006", "unauthorized"],
  noTransaction: ["25P01", "bad_sql"],
  failedTransaction: ["25P02", "bad_sql"],
  noStatement: ["26000", "not_found"],
  notAllowed: ["28000", "unauthorized"],
  badPassword: ["28P01", "unauthorized"],
  noPortal: ["34000", "not_found"],
  noSavepoint: ["3B001", "not_found"],
  serialization: ["40001", "conflict"],
  noSetting: ["42704", "not_found"],
  secondPortal: ["42P03", "conflict"],
  secondStatement: ["42P05", "conflict"],
  tooManyConnections: ["53300", "limit"],
  failedCursor: ["55000", "bad_sql"],
  cancelled: ["57014", "unavailable"],
  stopping: ["57P01", "unavailable"],
} as const;

export type Fault = keyof typeof STATES;

export class PostgresError extends ArrayViewError {
  readonly state: string;

  constructor(
    fault: Fault,
    message: string,
    /** Whether it ends the connection. */
    readonly isFatal = false,
  ) {
    super(STATES[fault][1], message);
    this.state = STATES[fault][0];
  }
}

export function refuse(fault: Fault, message: string): never {
  throw new PostgresError(fault, message);
}

export function hangUp(fault: Fault, message: string): never {
  throw new PostgresError(fault, message, true);
}

/** The messages that can quote any text of the user's come first, so that its words choose nothing. */
const IN_VALUES: readonly [RegExp, string][] = [
  [/is not a regular expression/, "2201B"],
  [/is not a (date|length of time)/, "22007"],
  [/is not (a whole number|a number|true or false|a flat list)/, "22P02"],
  [/division by zero|divides by zero/, "22012"],
  [/must have a value|the column .* is missing/, "23502"],
  [/is outside (the years|what a dim)/, "22008"],
  [/is outside /, "23514"],
  [/(SQRT|POWER)\(.* is undefined/, "2201F"],
  [/(LN|LOG\d*)\(.* is undefined/, "2201E"],
  [/does not fit|overflow|out of range/, "22003"],
  [/stands for one value/, "21000"],
];

/** Our codes are fewer than PostgreSQL's, so a message's words tell the faults of one code apart. The last state is the default. */
const STATES_BY_CODE: Record<ErrorCode, readonly [...(readonly [RegExp, string])[], string]> = {
  bad_sql: [
    ...IN_VALUES,
    [/(there is|has) no column/, "42703"],
    [/is ambiguous/, "42702"],
    [/FROM names no/, "42P01"],
    [/is used twice/, "42712"],
    [/(comes|named) twice|two columns named/, "42701"],
    [/there is no setting|expected a type/, "42704"],
    [/there is no function|does not take|cannot be compared/, "42883"],
    [/must be in GROUP BY|is an aggregate/, "42803"],
    [/must have one type|expected a condition|values, not/, "42804"],
    [/cannot be cast/, "42846"],
    [/there is no value for \$/, "42P02"],
    [/; use DROP/, "42809"],
    [/there (is|are) no |a view cannot/, "0A000"],
    "42601",
  ],
  bad_input: [...IN_VALUES, [/values, not/, "42804"], [/is (a|an) (view|array)/, "42809"], "22000"],
  not_found: [[/\b(array|view|table|relation) (named )?\S/, "42P01"], "42704"],
  conflict: [
    [KEY_IS_TAKEN, "23505"],
    [/there is already/, "42P07"],
    [/has a column .* already/, "42701"],
    [/is read by|drop it first/, "2BP01"],
    [/no longer kept/, "40001"],
    "23505",
  ],
  unauthorized: ["42501"],
  limit: [[/does not fit the|memory/, "53200"], "54000"],
  corrupt: ["XX001"],
  internal: ["XX000"],
  unavailable: ["58000"],
};

export function stateOf(error: ArrayViewError): string {
  if (error instanceof PostgresError) return error.state;
  const words = withoutPlace(withoutQuotedLine(error.message));
  const found = STATES_BY_CODE[error.code].find((each) => typeof each === "string" || each[0].test(words));
  return typeof found === "object" ? found[1] : String(found);
}

/** Clients quote the line themselves, given the number of a character in the text that they sent. */
export function withPosition({ message }: ArrayViewError, sql = ""): { message: string; position?: number } {
  const { reason, rest, at } = placeOf(message, sql) ?? {};
  if (at === undefined) return { message };
  return { message: `${reason}${rest}`, position: sql.slice(0, at).replace(/[\udc00-\udfff]/g, "").length + 1 };
}
