/** Numbers are written as the command line writes them, whatever the browser's language. */
const LOCALE = "en-US";

export function whole(count: number): string {
  return count.toLocaleString(LOCALE);
}

export function counted(count: number, noun: string): string {
  return `${whole(count)} ${count === 1 ? noun : noun + (noun.endsWith("ch") ? "es" : "s")}`;
}

export function duration(ms: number): string {
  return ms < 1000 ? `${Number(ms.toFixed(ms < 10 ? 1 : 0))} ms` : `${Number((ms / 1000).toFixed(1))} s`;
}

export function size(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
  return `${Number((bytes / 1000 ** power).toFixed(power > 1 || bytes < 10_000 ? 1 : 0))} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

/** With just the digits that tell it from a number `step` away. */
export function toStep(value: number, step: number): string {
  const last = Math.floor(Math.log10(step) + 1e-9);
  if (Math.abs(value) < 10 ** last / 2) return "0";
  const first = Math.floor(Math.log10(Math.abs(value)));
  const text =
    first > 15 || first < -6
      ? value.toExponential(clamp(first - last, 0, 16))
      : value.toLocaleString(LOCALE, { maximumFractionDigits: clamp(-last, 0, 20) });
  return text.replace(/^-/, "−");
}

/** Seconds since 1970, in UTC, cut to what tells them from a time `step` seconds away. */
export function toTime(seconds: number, step: number): string {
  const date = new Date(seconds * 1000);
  if (Number.isNaN(date.getTime())) return "";
  const length = step >= 86_400 ? 10 : step >= 60 ? 16 : step >= 1 ? 19 : 23;
  return date.toISOString().slice(0, length).replace("T", " ");
}

export function clamp(value: number, least: number, most: number): number {
  return Math.max(least, Math.min(most, value));
}
