import { narrow } from "../types.ts";

const MICROS = new Map([
  ["microsecond", 1n],
  ["millisecond", 1000n],
  ["second", 1_000_000n],
  ["minute", 60_000_000n],
  ["hour", 3_600_000_000n],
  ["day", 86_400_000_000n],
  ["week", 604_800_000_000n],
]);
const MONTHS = new Map([
  ["month", 1],
  ["year", 12],
]);
const SHORT_UNITS = new Map(
  Object.entries({ us: "microsecond", ms: "millisecond", s: "second", sec: "second", min: "minute", h: "hour" }),
);

/** The patterns below take quadratic time, and no real period is longer. */
const LONGEST_PERIOD = 256;
const AMOUNT = /\s*([+-]?)(\d{1,19})(?:\.(\d{1,12}))?\s*([a-z]+)\s*/y;
const CLOCK = /([+-]?)(\d+):(\d\d)(?::(\d\d(?:\.\d+)?))?\s*$/;
const ISO = /^(-?)p(?=.)(?:(\d+)d)?(?:t(?=.)(?:(\d+)h)?(?:(\d+)m)?(?:([\d.]+)s)?)?$/;

/** A length of time as it was written. Months are apart, as their length depends on the date that they are added to. */
export interface Period {
  readonly months: number;
  readonly micros: number | bigint;
}

/** The length of a unit from `microsecond` to `week`. */
export function microsIn(unit: string): number | undefined {
  return MICROS.has(unit) ? Number(MICROS.get(unit)) : undefined;
}

/** Reads `7 days`, `1 day 2.5 hours`, `1 day 02:30:00` or `P1DT2H30M`. */
export function parsePeriod(written: string): Period | undefined {
  if (written.length > LONGEST_PERIOD) return undefined;
  const text = written
    .trim()
    .toLowerCase()
    .replace(
      ISO,
      (_, sign, d = 0, h = 0, m = 0, s = 0) => `${sign}${d} day ${sign}${h} h ${sign}${m} min ${sign}${s} s`,
    )
    .replace(CLOCK, (_, sign, h, m, s = 0) => `${sign}${h} h ${sign}${m} min ${sign}${s} s`);
  let months = 0;
  let micros = 0n;
  AMOUNT.lastIndex = 0;
  do {
    const parts = AMOUNT.exec(text);
    if (!parts) return undefined;
    const [, sign, whole, fraction = "", word] = parts;
    const singular = word.replace(/(?<=..)s$/, "");
    const unit = SHORT_UNITS.get(singular) ?? singular;
    const scale = 10n ** BigInt(fraction.length);
    const size = MICROS.get(unit);
    if (size) micros += BigInt(`${sign}1`) * ((BigInt(whole + fraction) * size + scale / 2n) / scale);
    else months += Number(`${sign}${whole}.${fraction}`) * (MONTHS.get(unit) ?? Number.NaN);
  } while (AMOUNT.lastIndex < text.length);
  return Number.isInteger(months) ? { months, micros: narrow(micros) } : undefined;
}

/** In microseconds. Undefined if `text` is no period, or has months or years. */
export function parseInterval(text: string): number | bigint | undefined {
  const period = parsePeriod(text);
  return period?.months === 0 ? period.micros : undefined;
}

/** ISO 8601, in days of 24 hours: `P7D`, `-PT1M30.5S`. */
export function formatInterval(micros: number | bigint): string {
  let rest = BigInt(micros < 0 ? -micros : micros);
  const take = (size: bigint, letter: string): string => {
    const count = rest / size;
    rest %= size;
    return count > 0n ? `${count}${letter}` : "";
  };
  const days = take(86_400_000_000n, "D");
  const clock = take(3_600_000_000n, "H") + take(60_000_000n, "M");
  const fraction = `.${String(rest % 1_000_000n).padStart(6, "0")}`.replace(/\.?0*$/, "");
  const time = clock + (rest > 0n || days + clock === "" ? `${rest / 1_000_000n}${fraction}S` : "");
  return `${micros < 0 ? "-" : ""}P${days}${time && `T${time}`}`;
}
