/** Light or dark. The style sheet has the colours, and what draws on a canvas asks for them here. */
const KEY = "arrayview.theme";
const NODE_COLOURS = 8;
const system = matchMedia("(prefers-color-scheme: dark)");
const listeners: (() => void)[] = [];

export function isDark(): boolean {
  return document.documentElement.dataset.theme === "dark";
}

export function onThemeChange(listener: () => void): void {
  listeners.push(listener);
}

/** Follows the system, unless the user has chosen otherwise. */
export function startTheme(): void {
  system.addEventListener("change", apply);
  apply();
}

export function toggleTheme(): void {
  if (isDark() !== system.matches) localStorage.removeItem(KEY);
  else localStorage.setItem(KEY, isDark() ? "light" : "dark");
  apply();
}

function apply(): void {
  document.documentElement.dataset.theme = localStorage.getItem(KEY) ?? (system.matches ? "dark" : "light");
  for (const listener of listeners) listener();
}

export function colour(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

export function canvasFont(pixels: number): string {
  return `${pixels}px ${getComputedStyle(document.body).fontFamily}`;
}

/** A node's colour, by its place in the status. After the hand-picked colours, hues turn by the golden angle. */
export function nodeColour(index: number): string {
  if (index < 0) return colour("faint");
  return index < NODE_COLOURS ? colour(`node-${index}`) : `hsl(${Math.round(index * 137.5) % 360} 55% 55%)`;
}
