/** The types that an array can hold. */
export const DATA_TYPES = ["bool", "int32", "int64", "float", "double", "string", "timestamp", "date"] as const;

/** An `interval`, the difference of two timestamps, arises only in expressions and their results. */
export type DataType = (typeof DATA_TYPES)[number] | "interval";

/**
 * One value, as the engine holds it. A bool is 0 or 1, a timestamp counts microseconds since 1970, a date is the
 * timestamp of its midnight, and an interval counts microseconds. An integer is a `number` while that is exact and a `bigint` beyond, so `===` and `<` always work.
 */
export type Value = number | bigint | string | null;

export interface Field {
  readonly name: string;
  readonly type: DataType;
  /** For a string that is more than a text to PostgreSQL's clients: its type there, such as `_int8` for a list. */
  readonly postgresType?: string;
}

const INT64_MIN = -(2n ** 63n);
const INT64_MAX = 2n ** 63n - 1n;

export function isInteger(type: DataType): boolean {
  return type === "int32" || type === "int64";
}

export function isFloating(type: DataType): boolean {
  return type === "float" || type === "double";
}

export function isNumeric(type: DataType): boolean {
  return isInteger(type) || isFloating(type);
}

export function isTime(type: DataType): boolean {
  return type === "timestamp" || type === "date";
}

/** Whether the type's values may need more than a double's 53 bits. */
export function isWide(type: DataType): boolean {
  return type === "int64" || isTime(type) || type === "interval";
}

/** The canonical `Value` of an integer. */
export function narrow(value: bigint): number | bigint {
  const nearest = Number(value);
  return Number.isSafeInteger(nearest) ? nearest : value;
}

export function fitsInt64(value: number | bigint): boolean {
  return value >= INT64_MIN && value <= INT64_MAX;
}
