/** The entry of `map` under `key`, made by `create` on first use. */
export function entryOf<K, V>(
  map: { get(key: K): V | undefined; set(key: K, value: V): unknown },
  key: K,
  create: () => V,
): V {
  let value = map.get(key);
  if (value === undefined) {
    value = create();
    map.set(key, value);
  }
  return value;
}

export function groupBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  for (const item of items) entryOf(groups, keyOf(item), () => []).push(item);
  return groups;
}

export function sumOf<T>(items: Iterable<T>, amountOf: (item: T) => number): number {
  let sum = 0;
  for (const item of items) sum += amountOf(item);
  return sum;
}

/** Appends `item`, and drops the first if there are then more than `most`. */
export function keepLatest<T>(items: T[], item: T, most: number): void {
  if (items.push(item) > most) items.shift();
}

/** The first of the items with the largest amount. */
export function largestOf<T>(items: readonly T[], amountOf: (item: T) => number): T | undefined {
  return items[indexOfLeast(items.map((item) => -amountOf(item)))];
}

/** The median amount. Of an even number of items it is the upper of the middle two, and of none it is NaN. */
export function medianOf<T>(items: readonly T[], amountOf: (item: T) => number): number {
  return items.map(amountOf).sort((a, b) => a - b)[items.length >> 1] ?? Number.NaN;
}

/** Cuts `items` into consecutive groups, each closed as soon as its sizes add up to `limit`. */
export function* inGroups<T>(items: Iterable<T>, limit: number, sizeOf: (item: T) => number): Generator<T[]> {
  let group: T[] = [];
  let size = 0;
  for (const item of items) {
    group.push(item);
    size += sizeOf(item);
    if (size < limit) continue;
    yield group;
    group = [];
    size = 0;
  }
  if (group.length > 0) yield group;
}

/**
 * A binary search for the first number from `from` up to `to` that passes, or `to` if none does. Once a number passes,
 * all greater ones must.
 */
export function firstWhere(from: number, to: number, passes: (index: number) => boolean): number {
  let [low, high] = [from, to];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (passes(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** The position of the first smallest of `costs`. */
export function indexOfLeast(costs: readonly number[]): number {
  return costs.indexOf(costs.reduce((least, cost) => Math.min(least, cost), Infinity));
}

/** 0, 1, …, length − 1. */
export function upTo(length: number): number[] {
  // `Array.from` is ten times slower.
  const all: number[] = [];
  for (let index = 0; index < length; index++) all.push(index);
  return all;
}

/** Orders names as people do: n2 before n10. */
export function byName(a: string, b: string): number {
  return a.localeCompare(b, "en", { numeric: true });
}

/** A text that is the same for equal plain data, for use as a key. */
export function keyOf(data: unknown): string {
  return JSON.stringify(data, (_, value) =>
    typeof value === "bigint" || typeof value === "number" ? `${typeof value} ${value}` : value,
  );
}
