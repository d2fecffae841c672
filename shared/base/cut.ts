/**
 * At most `length` characters from the start of a text, without half of a pair. A copy, as a slice would keep the whole
 * text in memory.
 */
export function cut(text: string, length: number): string {
  return structuredClone(text.length <= length ? text : text.slice(0, length).replace(/\p{Surrogate}$/u, ""));
}
