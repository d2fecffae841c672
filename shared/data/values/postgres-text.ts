/** Values as PostgreSQL prints them, with its default styles and in UTC. */
import type { DataType, Value } from "../types.ts";
import { DAY_MICROS } from "./dates.ts";
import { toJson } from "./display.ts";
import { formatDate } from "./timestamps.ts";

const TWO_DIGITS = Array.from({ length: 60 }, (_, number) => String(number).padStart(2, "0"));

/** Times mostly come in order, and spelling a date takes longer than all the rest. */
let lastDate = { day: Number.NaN, text: "" };

export function postgresTextOf(value: NonNullable<Value>, type: DataType): string {
  if (typeof value === "string") return value;
  if (type === "bool") return value === 1 ? "t" : "f";
  if (type === "interval") return value < 0 ? spellLength(-value, "-") : spellLength(value, "");
  if (type !== "timestamp" && type !== "date") return String(toJson(value, type));
  const [days, rest] = inDays(value);
  const day = rest < 0 ? days - 1 : days;
  if (day !== lastDate.day) lastDate = { day, text: formatDate(BigInt(day) * BigInt(DAY_MICROS)) };
  return type === "date" ? lastDate.text : `${lastDate.text} ${spellClock(rest < 0 ? rest + DAY_MICROS : rest)}+00`;
}

/** Whole days, and the microseconds that are left. Both have the sign of `micros`. */
export function inDays(micros: number | bigint): [days: number, rest: number] {
  if (typeof micros === "bigint") return [Number(micros / BigInt(DAY_MICROS)), Number(micros % BigInt(DAY_MICROS))];
  const rest = micros % DAY_MICROS;
  return [(micros - rest) / DAY_MICROS, rest];
}

function spellLength(micros: number | bigint, sign: string): string {
  const [days, rest] = inDays(micros);
  const clock = rest > 0 || days === 0 ? sign + spellClock(rest) : "";
  return days === 0 ? clock : `${sign}${days} ${days === 1 && !sign ? "day" : "days"} ${clock}`.trimEnd();
}

function spellClock(micros: number): string {
  const fraction = micros % 1e6;
  const seconds = (micros - fraction) / 1e6;
  const clock = `${TWO_DIGITS[Math.floor(seconds / 3600)]}:${TWO_DIGITS[Math.floor(seconds / 60) % 60]}:${TWO_DIGITS[seconds % 60]}`;
  return fraction === 0
    ? clock
    : `${clock}.${String(1e6 + fraction)
        .slice(1)
        .replace(/0+$/, "")}`;
}
