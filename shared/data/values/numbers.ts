import { narrow } from "../types.ts";

/** What separates the whole part of a number from its fraction. */
export type DecimalMark = "." | ",";

// Text may be megabytes long, so no pattern here has two ways to match it. A double has at most 102 groups after the
// first.
const DECIMAL = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i;
const PARTS = /^([+-]?)(\d*)\.?(\d*)(?:e([+-]?\d+))?$/i;
const NOT_FINITE = /^([+-]?)(?:(nan)|inf|infinity)$/i;
const GROUPED = {
  ".": /^[+-]?[1-9]\d{0,2}(?:[, '\u00a0\u202f]\d{3}){1,102}(?:\.\d*)?$/,
  ",": /^[+-]?[1-9]\d{0,2}(?:[. '\u00a0\u202f]\d{3}){1,102}(?:,\d*)?$/,
};

/** Rewrites a number as people type it, such as `1.234,5`, with no grouping and a decimal point. */
export function respell(text: string, mark: DecimalMark): string {
  const signed = text.replace("\u2212", "-");
  const plain = GROUPED[mark].test(signed) ? signed.replace(mark === "." ? /[^\d.+-]/g : /[^\d,+-]/g, "") : signed;
  return mark === "." ? plain : plain.replace(",", ".");
}

/** The only decimal mark with which `text` is a number, if there is just one: `1,5` has one, `1,234` has two. */
export function decimalMarkOf(text: string): DecimalMark | undefined {
  const withPoint = DECIMAL.test(respell(text, "."));
  const withComma = (!text.includes(".") || GROUPED[","].test(text)) && DECIMAL.test(respell(text, ","));
  if (withPoint === withComma) return undefined;
  return withPoint ? "." : ",";
}

/** Whether `text` is a number like `10.125`, whose point may be a decimal one or separate thousands. */
export function hasOpenPoint(text: string): boolean {
  return text.includes(".") && /^\s*[+\u2212-]?[1-9]\d{0,2}\.\d{3}\s*$/.test(text);
}

const POWERS_OF_TEN = Array.from({ length: 16 }, (_, exponent) => Number(`1e${exponent}`));

/** The value of text like `-12.50`, or NaN for any other. With at most 15 digits, one division rounds it correctly. */
export function parsePlain(text: string): number {
  const start = text.charCodeAt(0) === 45 ? 1 : 0;
  if (text.length === start || text.length > start + 15) return Number.NaN;
  let digits = 0;
  let decimals = 0;
  for (let at = start; at < text.length; at++) {
    const digit = text.charCodeAt(at) - 48;
    if (digit >= 0 && digit <= 9) digits = digits * 10 + digit;
    else if (digit === -2 && decimals === 0 && at < text.length - 1) decimals = text.length - 1 - at;
    else return Number.NaN;
  }
  return (start === 1 ? -digits : digits) / POWERS_OF_TEN[decimals];
}

/** As `parsePlain`, with up to as many digits as programs write. */
export function parsePlainDouble(text: string): number {
  if (text.length <= 15 || text.length > 40) return parsePlain(text);
  for (let at = text.charCodeAt(0) === 45 ? 1 : 0; at < text.length; at++) {
    const digit = text.charCodeAt(at) - 48;
    if (digit > 9 || (digit < 0 && digit !== -2)) return Number.NaN;
  }
  return Number(text);
}

export function parseDouble(text: string): number | undefined {
  if (DECIMAL.test(text)) {
    const value = Number(text);
    return Number.isFinite(value) ? value : undefined;
  }
  const special = NOT_FINITE.exec(text);
  if (!special) return undefined;
  return special[2] ? Number.NaN : Number(`${special[1]}Infinity`);
}

/** The integer that `text` spells exactly, as in `700`, `700.0` or `7e2`. */
export function parseInteger(text: string): number | bigint | undefined {
  const nearest = parseDouble(text);
  if (nearest === undefined || !Number.isInteger(nearest)) return undefined;
  if (text.length < 16 && nearest !== 0 && Number.isSafeInteger(nearest)) return nearest;
  const [, sign, whole, fraction, exponent = "0"] = PARTS.exec(text) ?? [];
  const digits = (whole + fraction).replace(/(?<!0)0+$/, "");
  if (digits === "") return 0;
  const zeros = whole.length + Number(exponent) - digits.length;
  return zeros < 0 ? undefined : narrow(BigInt(sign + digits) * 10n ** BigInt(zeros));
}

const ROUND_DIGITS = 4;

export const LOST_DIGITS =
  "is in scientific notation, and seems to have lost digits in a spreadsheet or a double; write the integer out in full";

/**
 * Whether `text` is a whole number in scientific notation that has probably been rounded. `1.2e3` is a round number,
 * but the many digits of `1.23457E+11` stop short of the units, and a double has none to spare beyond 2^53.
 */
export function hasLostDigits(text: string): boolean {
  if (!/e/i.test(text) || !DECIMAL.test(text)) return false;
  const [, , whole, fraction, exponent] = PARTS.exec(text) ?? [];
  if ((whole + fraction).replace(/^0+/, "").length <= ROUND_DIGITS) return false;
  return Number(exponent) > fraction.length || Math.abs(Number(text)) > Number.MAX_SAFE_INTEGER;
}

/** The integer that text like `0x1F` spells. */
export function parseHex(text: string): number | bigint | undefined {
  return /^0x[\da-f]{1,64}$/i.test(text) ? narrow(BigInt(text)) : undefined;
}
