/** Values in PostgreSQL's binary forms. Numbers are big-endian, and times count from 2000. */
import { upTo } from "../../../../shared/base/collections.ts";
import { type Column, isNull, stringAt, stringColumn } from "../../../../shared/data/columns/column.ts";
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

const bits = new DataView(new ArrayBuffer(8));
const EPOCH_DAYS = 10_957;
const EPOCH_MICROS = EPOCH_DAYS * DAY_MICROS;
/** The signs of a `numeric`, of which three stand for a whole value. */
const NEGATIVE = 0x4000;
const SPECIALS = new Map([
  [0xc000, "NaN"],
  [0xd000, "Infinity"],
  [0xf000, "-Infinity"],
]);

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
    case "int32":
      return name === "int2" ? sized(2).readInt16BE() : sized(4).readInt32BE();
    // A client takes a column that it created as INT to have 32 bits.
    case "int64":
      return bytes.length === 4 ? bytes.readInt32BE() : narrow(sized(8).readBigInt64BE());
    case "float":
      return sized(4).readFloatBE();
    case "double":
      return sized(8).readDoubleBE();
    case "date":
      return checkedTimestamp(BigInt(sized(4).readInt32BE() + EPOCH_DAYS) * BigInt(DAY_MICROS));
    case "timestamp":
      return checkedTimestamp(sized(8).readBigInt64BE() + BigInt(EPOCH_MICROS));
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

/** For a row that is not NULL. */
export function writeBinary(outbox: Outbox, column: Column, row: number, { holds, item }: PostgresType): void {
  if (column.kind === "string") {
    if (item) writeList(outbox, itemsOf(stringAt(column, row)), item);
    else outbox.addText(column, row);
    return;
  }
  const value = column.values[row];
  const low = column.low === null ? 0 : column.low[row];
  if (holds === "double") {
    bits.setFloat64(0, value);
    outbox.int32(bits.getInt32(0)).int32(bits.getInt32(4));
  } else if (holds === "float") {
    bits.setFloat32(0, value);
    outbox.int32(bits.getInt32(0));
  } else if (holds === "int64" || holds === "timestamp") {
    writeSum(outbox, value, holds === "int64" ? low : low - EPOCH_MICROS);
  } else if (holds === "interval") {
    const [days, rest] = inDays(BigInt(value) + BigInt(low));
    writeSum(outbox, rest, 0).int32(days).int32(0);
  } else if (holds === "bool") {
    outbox.int8(value);
  } else {
    outbox.int32(holds === "date" ? value / DAY_MICROS - EPOCH_DAYS : value);
  }
}

/** Writes two whole numbers' sum as 64 bits. The second must be exact with 2^32 added. */
function writeSum(outbox: Outbox, value: number, more: number): Outbox {
  const high = Math.floor(value / 2 ** 32);
  const rest = value - high * 2 ** 32 + more;
  return outbox.int32(high + Math.floor(rest / 2 ** 32)).int32(rest);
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
  for (const row of items.keys()) {
    if (isNull(column, row)) {
      outbox.int32(-1);
      continue;
    }
    const place = outbox.openLength();
    writeBinary(outbox, column, row, item);
    outbox.closeLength(place);
  }
}
