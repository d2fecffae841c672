/** Splits the plain rows of delimited text, as `formats/csv/plain-rows.ts` describes. */
import { addressOf, Bytes, copyShort, Ints, Out, vectorAt } from "./common";

const LINE_FEED = 10;
const RETURN = 13;
/** The two bytes of "NA", as one number. */
const NA = 0x414e;
const NOT_PLAIN = -1;

export function countLines(bytes: Bytes, length: i32): i32 {
  let count = 0;
  for (let at = 0; at < length; at += 16)
    count += popcnt(placesOf(vectorAt(bytes, at), LINE_FEED) & ((1 << min(16, length - at)) - 1));
  return count;
}

/**
 * Fills `bounds` with each field's start and end, column by column with room for `mostRows`, and `lines` with each
 * row's line. A start is inverted if the field is `""` or has doubled quotes. Returns the number of rows, or `NOT_PLAIN`.
 *
 * `bytes` end in a line feed, which stops every search but that for a closing quote.
 */
export function findFields(
  bytes: Bytes,
  length: i32,
  width: i32,
  delimiter: i32,
  quote: i32,
  isQuoteInDoubt: bool,
  isBareNaNull: bool,
  mostRows: i32,
  bounds: Out<Ints>,
  lines: Out<Ints>,
): i32 {
  let row = 0;
  for (let at = 0, line = 0; at < length; line++, row++) {
    if (row === mostRows) return NOT_PLAIN;
    lines[row] = line;
    let isFilled = false;
    for (let left = width, place = 2 * row; left > 0; left--, place += 2 * mostRows) {
      let start = at;
      let end = at;
      let isInverted = false;
      if (i32(bytes[at]) === quote) {
        if (isQuoteInDoubt) return NOT_PLAIN;
        for (start = ++at; ; at++) {
          if (at === length) return NOT_PLAIN;
          if (bytes[at] === LINE_FEED) line++;
          if (i32(bytes[at]) !== quote) continue;
          if (i32(bytes[++at]) !== quote) break;
          isInverted = true;
        }
        end = at - 1;
        if (end === start) isInverted = true;
        if (left === 1 && bytes[at] === RETURN) at++;
      } else {
        end = at = endOfField(bytes, at, delimiter);
        if (left === 1 && end > start && bytes[end - 1] === RETURN) end--;
        if (isBareNaNull && end === start + 2 && load<u16>(addressOf(bytes, start)) === NA) {
          end = start;
          isFilled = true;
        }
      }
      if (i32(bytes[at++]) !== (left === 1 ? LINE_FEED : delimiter)) return NOT_PLAIN;
      if (!isFilled && end > start) isFilled = beginsVisibly(bytes[start]);
      bounds[place] = isInverted ? ~start : start;
      bounds[place + 1] = end;
    }
    if (!isFilled) return NOT_PLAIN;
  }
  return row;
}

function endOfField(bytes: Bytes, start: i32, delimiter: i32): i32 {
  let at = start - 32;
  let ends = 0;
  while (ends === 0) {
    const first = vectorAt(bytes, (at += 32));
    const second = vectorAt(bytes, at + 16);
    ends = placesOf(first, delimiter) | placesOf(first, LINE_FEED);
    ends |= (placesOf(second, delimiter) | placesOf(second, LINE_FEED)) << 16;
  }
  return at + ctz(ends);
}

/** A bit for each of the sixteen that is this byte. */
function placesOf(bytes: v128, byte: i32): i32 {
  return i8x16.bitmask(i8x16.eq(bytes, i8x16.splat(i8(byte))));
}

/** Whether no white space begins with this byte. */
function beginsVisibly(byte: i32): bool {
  return byte > 32 && byte !== 0xc2 && byte !== 0xef && (byte < 0xe1 || byte > 0xe3);
}

/** Copies one column's fields end to end. Returns whether any is NULL. */
export function copyFields(
  bytes: Bytes,
  bounds: Ints,
  rows: i32,
  quote: i32,
  isQuotedEmptyNull: bool,
  texts: Out<Bytes>,
  offsets: Out<Ints>,
  nulls: Out<Bytes>,
): bool {
  let hasNull = false;
  offsets[0] = 0;
  for (let row = 0, size = 0; row < rows; row++) {
    const start = bounds[2 * row];
    const end = bounds[2 * row + 1];
    if (start < 0) {
      for (let at = ~start; at < end; at += i32(bytes[at]) === quote ? 2 : 1) texts[size++] = bytes[at];
    } else {
      copyShort(addressOf(bytes, start), addressOf(texts, size), end - start);
      size += end - start;
    }
    offsets[row + 1] = size;
    const isNull = start === end || (isQuotedEmptyNull && ~start === end);
    nulls[row] = u8(isNull);
    if (isNull) hasNull = true;
  }
  return hasNull;
}
