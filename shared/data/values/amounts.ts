/** Counts, times and sizes as people read them. */

const LONG_UNITS = [
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
] as const;

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en-US")} ${count === 1 ? noun : noun + (noun.endsWith("ch") ? "es" : "s")}`;
}

export function duration(ms: number): string {
  return ms < 1000 ? `${ms.toFixed(ms < 10 ? 1 : 0)} ms` : `${(ms / 1000).toFixed(1)} s`;
}

/** As `duration`, but a long one is rounded to minutes, hours or days. */
export function roughDuration(ms: number): string {
  const [unit, unitMs] = LONG_UNITS.find(([, each]) => ms >= 2 * each) ?? [];
  return unit && unitMs ? counted(Math.round(ms / unitMs), unit) : duration(ms);
}

export function size(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
  return `${(bytes / 1000 ** power).toFixed(power > 1 ? 1 : 0)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

export function percent(share: number): string {
  return `${Math.round(100 * share)}%`;
}

export function times(factor: number): string {
  return `${factor < 10 ? factor.toFixed(1) : Math.round(factor).toLocaleString("en-US")} times`;
}
