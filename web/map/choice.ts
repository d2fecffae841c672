import { element } from "../page/dom.ts";

export interface Option<T> {
  /** Identifies the option, and stays the same when the list is renewed. */
  readonly key: string;
  readonly text: string;
  readonly group?: string;
  readonly value: T;
}

/** A labelled drop-down list, whose options may be renewed at any time without upsetting whoever is choosing. */
export class Choice<T> {
  private readonly select: HTMLSelectElement;
  private options: readonly Option<T>[] = [];
  readonly element: HTMLElement;

  constructor(label: string, onChange: () => void) {
    this.select = element("select", { "aria-label": label, disabled: "" });
    this.element = element("label", {}, label, this.select);
    this.select.addEventListener("change", onChange);
  }

  get value(): T | undefined {
    return this.options[this.select.selectedIndex]?.value;
  }

  get key(): string | undefined {
    return this.options[this.select.selectedIndex]?.key;
  }

  /** Keeps what is chosen if it is still there, and otherwise takes `fallback`, or else the first. */
  offer(options: readonly Option<T>[], fallback?: string): void {
    const outline = (list: readonly Option<T>[]): string => JSON.stringify(list.map(({ key, group }) => [key, group]));
    const isSame = outline(options) === outline(this.options);
    const chosen = this.key;
    this.options = options;
    if (isSame) return;
    const parents = new Map<string | undefined, HTMLElement>([[undefined, this.select]]);
    this.select.replaceChildren();
    for (const { key, text, group } of options) {
      if (!parents.has(group)) parents.set(group, this.select.appendChild(element("optgroup", { label: group ?? "" })));
      parents.get(group)?.append(element("option", { value: key }, text));
    }
    this.select.disabled = options.length === 0;
    this.choose(fallback);
    this.choose(chosen);
  }

  /** Returns whether there is such an option. */
  choose(key: string | undefined): boolean {
    const index = this.options.findIndex((option) => option.key === key);
    if (index >= 0) this.select.selectedIndex = index;
    return index >= 0;
  }
}
