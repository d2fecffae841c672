/** Checks of texts that come from a file as bytes, without making strings of them. */
import { isAscii, isUtf8 } from "node:buffer";
import { LIMITS } from "../../shared/base/limits.ts";
import type { StringColumn } from "../../shared/data/columns/column.ts";
import { type Texts, textAt } from "../../shared/data/columns/texts.ts";
import { checkedText } from "../../shared/data/values/text-size.ts";

/** Whether each of the texts is UTF-8 on its own. */
export function areUtf8({ bytes, offsets }: Texts): boolean {
  const end = offsets[offsets.length - 1];
  const used = bytes.subarray(offsets[0], end);
  if (isAscii(used)) return true;
  for (let i = 0; offsets[i] < end; i++) if ((bytes[offsets[i]] & 0xc0) === 0x80) return false;
  return isUtf8(used);
}

/** Fails if a row's text is too long to be a value. `place` begins the error's message. */
export function checkTextLengths({ texts, codes }: StringColumn, place: string): void {
  const { bytes, offsets } = texts;
  // No text has more characters than bytes.
  if (bytes.length <= LIMITS.valueCharacters) return;
  const long = new Set<number>();
  for (let row = 0; row < codes.length; row++)
    if (offsets[codes[row] + 1] - offsets[codes[row]] > LIMITS.valueCharacters) long.add(codes[row]);
  for (const code of long) checkedText(textAt(texts, code), place);
}
