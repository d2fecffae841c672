const INSERTION_SORT_ROWS = 24;
const MOST_DIGIT_BITS = 11;

function spareFor(length: number): { keys: Float64Array; rows: Int32Array; codes: Int32Array; dealt: Int32Array } {
  const [rows, codes, dealt] = [0, 1, 2].map(() => new Int32Array(length));
  return { keys: new Float64Array(length), rows, codes, dealt };
}

let spare = spareFor(0);
const lowStarts = new Int32Array(2 ** MOST_DIGIT_BITS);
const highStarts = new Int32Array(2 ** MOST_DIGIT_BITS);

/**
 * Sorts `keys` and moves `rows` with them. Each key gets a *code* of two digits, by where it lies between the least and
 * the greatest. A radix sort of the codes has no branch on the data, and leaves only keys with one code to be sorted
 * again.
 */
export function sortRange(keys: Float64Array, rows: Int32Array, from: number, to: number): void {
  const length = to - from;
  if (length <= INSERTION_SORT_ROWS) {
    sortByInserting(keys, rows, from, to);
    return;
  }
  let least = keys[from];
  let most = least;
  let isSorted = true;
  for (let i = from + 1; i < to; i++) {
    const key = keys[i];
    if (key < least) least = key;
    if (key > most) most = key;
    isSorted &&= key === most;
  }
  if (isSorted) return;
  const lengthBits = 32 - Math.clz32(length);
  const bits = Math.min(MOST_DIGIT_BITS, (lengthBits + 7) >> 1, 31 - lengthBits);
  const scale = (2 ** (2 * bits) - 1) / (most - least);
  if (!(scale > 0 && scale < Infinity)) {
    sortByComparing(keys, rows, from, to);
    return;
  }
  sortByCodes(keys, rows, from, length, least, scale, bits);
  for (let i = from + 1; i < to; i++) {
    if (keys[i - 1] <= keys[i]) continue;
    const code = ((keys[i] - least) * scale) | 0;
    let start = i - 1;
    while (start > from && (((keys[start - 1] - least) * scale) | 0) === code) start--;
    while (i < to && (((keys[i] - least) * scale) | 0) === code) i++;
    sortRange(keys, rows, start, i);
  }
}

function sortByCodes(
  keys: Float64Array,
  rows: Int32Array,
  from: number,
  length: number,
  least: number,
  scale: number,
  bits: number,
): void {
  if (spare.rows.length < length) spare = spareFor(2 * length);
  const { keys: oldKeys, rows: oldRows, codes, dealt } = spare;
  const mask = (1 << bits) - 1;
  for (let digit = 0; digit <= mask; digit++) lowStarts[digit] = highStarts[digit] = 0;
  for (let i = 0; i < length; i++) {
    const key = keys[from + i];
    const code = ((key - least) * scale) | 0;
    oldKeys[i] = key;
    oldRows[i] = rows[from + i];
    codes[i] = code;
    lowStarts[code & mask]++;
    highStarts[code >> bits]++;
  }
  for (let digit = 0, low = 0, high = from; digit <= mask; digit++) {
    const lowCount = lowStarts[digit];
    const highCount = highStarts[digit];
    lowStarts[digit] = low;
    highStarts[digit] = high;
    low += lowCount;
    high += highCount;
  }
  for (let i = 0; i < length; i++) dealt[lowStarts[codes[i] & mask]++] = (i << bits) | (codes[i] >> bits);
  for (let i = 0; i < length; i++) {
    const at = highStarts[dealt[i] & mask]++;
    keys[at] = oldKeys[dealt[i] >> bits];
    rows[at] = oldRows[dealt[i] >> bits];
  }
}

function sortByInserting(keys: Float64Array, rows: Int32Array, from: number, to: number): void {
  for (let i = from + 1; i < to; i++) {
    const key = keys[i];
    if (keys[i - 1] <= key) continue;
    const row = rows[i];
    let at = i;
    for (; at > from && keys[at - 1] > key; at--) {
      keys[at] = keys[at - 1];
      rows[at] = rows[at - 1];
    }
    keys[at] = key;
    rows[at] = row;
  }
}

/** For ranges so wide or so narrow that the codes overflow. */
function sortByComparing(keys: Float64Array, rows: Int32Array, from: number, to: number): void {
  const entries = Array.from(keys.subarray(from, to), (key, i) => ({ key, row: rows[from + i] }));
  entries.sort((a, b) => a.key - b.key);
  entries.forEach(({ key, row }, i) => {
    keys[from + i] = key;
    rows[from + i] = row;
  });
}
