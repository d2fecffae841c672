/** A string is always text. Nothing in the dashboard parses markup. */
export type Child = Node | string;

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Readonly<Record<string, string>> = {},
  ...children: readonly Child[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

export function button(text: string, act: () => void, attributes: Record<string, string> = {}): HTMLButtonElement {
  const made = element("button", { type: "button", ...attributes }, text);
  made.addEventListener("click", act);
  return made;
}

/** A titled panel. `aside` stands beside the title. */
export function card(title: string, name: string, aside: readonly Child[], ...body: readonly Child[]): HTMLElement {
  const header = element("header", {}, element("h2", {}, title), ...aside);
  return element("section", { class: `card ${name}`, "aria-label": title }, header, ...body);
}

export function caption(text = ""): HTMLElement {
  return element("p", { class: "caption" }, text);
}

/** A table with a row of titles above `body`. A column's kind is the class of its title. */
export function table(columns: readonly { title: string; kind?: string }[], body: HTMLElement): HTMLElement {
  const titles = columns.map(({ title, kind = "" }) => element("th", { scope: "col", class: kind }, title));
  return element("table", {}, element("thead", {}, element("tr", {}, ...titles)), body);
}

export function swatch(colour: string): HTMLElement {
  const made = element("span", { class: "swatch" });
  made.style.background = colour;
  return made;
}

/** Leaves the same text alone, so that a selection in it lasts and a screen reader does not repeat it. */
export function setText(target: HTMLElement, text: string): void {
  if (target.textContent !== text) target.textContent = text;
}

/**
 * Leaves children that look the same alone, so that a selection in them lasts. A button that had the focus hands it to
 * the new one with the same `value`, or else to the nearest thing around `target` that can take it.
 */
export function setChildren(target: HTMLElement, children: readonly HTMLElement[]): void {
  const [old, focused] = [[...target.children], document.activeElement];
  if (old.length !== children.length) target.replaceChildren(...children);
  else for (const [i, child] of children.entries()) if (!child.isEqualNode(old[i])) old[i].replaceWith(child);
  if (!(focused instanceof HTMLButtonElement) || focused.isConnected) return;
  const heir = [...target.querySelectorAll("button")].find(({ value }) => value === focused.value);
  (heir ?? target.closest<HTMLElement>("[tabindex]"))?.focus({ preventScroll: true });
}

export function contextOf(canvas: HTMLCanvasElement): CanvasRenderingContext2D {
  const context = canvas.getContext("2d");
  if (!context) throw new Error("this browser cannot draw on a canvas");
  return context;
}
