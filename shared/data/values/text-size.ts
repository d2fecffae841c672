import { checkLimit, LIMITS } from "../../base/limits.ts";

/** Returns `text`, unless it is too long to be a value. `place` begins the error's message. */
export function checkedText(text: string, place: string): string {
  if (text.length > LIMITS.valueCharacters)
    checkLimit(text.length, "valueCharacters", `${place}: the length of a value`);
  return text;
}
