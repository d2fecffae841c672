/** Values in PostgreSQL's binary forms. Numbers are big-endian, and times count from 2000. */
import { upTo } from "../../../../shared/base/collections.ts";
import { stringColumn, valueAt } from "../../../../shared/data/columns/column.ts";
import { narrow, type Value } from "../../../../shared/data/types.ts";
import { convertColumn } from "../../../../shared/data/values/convert.ts";
import { DAY_MICROS } from "../../../../shared/data/values/dates.ts";
import { itemsOf, listOf } from "../../../../shared/data/values/lists.ts";
import { inDays, postgresTextOf } from "../../../../shared/data/values/postgres-text.ts";
import { SQL_SPELLING } from "../../../../shared/data/values/spelling.ts";
import { checkedTimestamp } from "../../../../shared/data/values/timestamps.ts";
import { PostgresError, refuse } from "../errors.ts";
import { Body, decoded } from "../wire/inbox.ts";
import type { Outbox } from "../wire/outbox.ts";
import { type PostgresType, typeWithOid } from "./types.ts";

const EPOCH_DAYS = 10_957;
const EPOCH_MICROS = BigInt(EPOCH_DAYS * DAY_MICROS);
/** The signs of a `numeric`, of which three stand for a whole value. */
const [NEGATIVE, SPECIALS] = [
  0x4000,
  new Map([
    [0xc000, "NaN"],
    [0xd000, "Infinity"],
    [0xf000, "-Infinity"],
  ]),
];

/** A `numeric` is given as its text, which has all its digits. */
export function readBinary(bytes: Buffer, type: PostgresType): NonNullable<Value> {
  const { name, holds, item } = type;
  const refuseSize = (): never => refuse("badBinary", `${bytes.length} bytes are no binary ${type.spelling}`);
  const sized = (length: number): Buffer => (bytes.length === length ? bytes : refuseSize());
  if (item || name === "numeric") {
    try {
      return item ? readList(new Body(bytes), item) : readNumeric(new Body(bytes));
    } catch (error) {
      if (error instanceof PostgresError && error.isFatal) refuseSize();
      throw error;
    }
  }
  if (name === "oid") return sized(4).readUInt32BE();
  if (name === "uuid")
    return sized(16)
      .toString("hex")
      .replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
  switch (holds) {
    case "string":
      return decoded(bytes);
    case "bool":
      return Number(sized(1)[0] !== 0);
    // A client may take a column that it created as INT or FLOAT to be narrower than it is here.
    case "int32":
    case "int64":
      return bytes.length === 2 || bytes.length === 4
        ? bytes.readIntBE(0, bytes.length)
        : narrow(sized(8).readBigInt64BE());
    case "float":
    case "double":
      return bytes.length === 4 ? bytes.readFloatBE() : sized(8).readDoubleBE();
    case "date":
      return checkedTimestamp(BigInt(sized(4).readInt32BE() + EPOCH_DAYS) * BigInt(DAY_MICROS));
    case "timestamp":
      return checkedTimestamp(sized(8).readBigInt64BE() + EPOCH_MICROS);
    case "interval":
      if (sized(16).readInt32BE(12) !== 0)
        refuse("unsupported", "an interval with months must be written in the statement");
      return narrow(bytes.readBigInt64BE() + BigInt(bytes.readInt32BE(8)) * BigInt(DAY_MICROS));
  }
}

/** Its digits are groups of four, and its weight is the power of 10,000 of the first. */
function readNumeric(body: Body): string {
  const [count, weight, sign] = upTo(4).map(() => body.uint16());
  const digits = upTo(count).map(() => String(body.uint16()).padStart(4, "0"));
  const exponent = 4 * (((weight << 16) >> 16) + 1 - count);
  const whole = `${sign === NEGATIVE ? "-" : ""}${digits.join("").replace(/^0*/, "") || 0}`;
  return SPECIALS.get(sign) ?? (exponent >= 0 && exponent < 20 ? whole + "0".repeat(exponent) : `${whole}e${exponent}`);
}

function readList(body: Body, expected: PostgresType): string {
  const [rank, , oid] = upTo(3).map(() => body.int32());
  if (rank > 1) refuse("unsupported", "a list cannot hold lists");
  const [length = 0] = rank === 1 ? [body.int32(), body.int32()] : [];
  const given = typeWithOid(oid);
  const item = given && !given.item ? given : expected;
  const items: (string | null)[] = [];
  while (items.length < length) {
    const bytes = body.value();
    items.push(bytes && postgresTextOf(readBinary(bytes, item), item.holds));
  }
  return listOf(items);
}

/** Writes the value after its length. */
export function writeBinary(outbox: Outbox, value: Value, type: PostgresType): void {
  if (value === null) {
    outbox.int32(-1);
    return;
  }
  const place = outbox.openLength();
  outbox.reserve(16);
  if (typeof value !== "string") writeNumber(outbox, value, type);
  else if (type.item) writeList(outbox, itemsOf(value), type.item);
  else outbox.add(value);
  outbox.closeLength(place);
}

function writeNumber(outbox: Outbox, value: number | bigint, { holds }: PostgresType): void {
  const { bytes, size } = outbox;
  if (holds === "double") outbox.size = bytes.writeDoubleBE(Number(value), size);
  else if (holds === "float") outbox.size = bytes.writeFloatBE(Number(value), size);
  else if (holds === "bool") outbox.int8(Number(value));
  else if (holds === "int32") outbox.int32(Number(value));
  else if (holds === "date") outbox.int32(inDays(value)[0] - EPOCH_DAYS);
  else if (holds === "timestamp") writeInt64(outbox, BigInt(value) - EPOCH_MICROS);
  else if (holds === "int64") writeInt64(outbox, value);
  else writeInt64(outbox, inDays(value)[1]).int32(inDays(value)[0]).int32(0);
}

function writeInt64(outbox: Outbox, value: number | bigint): Outbox {
  if (typeof value === "number") return outbox.int32(Math.floor(value / 2 ** 32)).int32(value);
  outbox.size = outbox.bytes.writeBigInt64BE(value, outbox.size);
  return outbox;
}

function writeList(outbox: Outbox, items: readonly (string | null)[], item: PostgresType): void {
  const texts = stringColumn(
    items.map((each) => each ?? ""),
    Uint8Array.from(items, (each) => Number(each === null)),
  );
  const onBad = (row: number, why: string): never => refuse("badBinary", `${items[row]} in a list ${why}`);
  const column = convertColumn(texts, "string", item.holds, onBad, SQL_SPELLING);
  outbox
    .int32(Math.sign(items.length))
    .int32(Number(items.includes(null)))
    .int32(item.oid);
  if (items.length > 0) outbox.int32(items.length).int32(1);
  for (const row of items.keys()) writeBinary(outbox, valueAt(column, row), item);
}
