import { type Child, caption, card, element, setChildren, table } from "./dom.ts";

export interface ListColumn<Item> {
  readonly title: string;
  readonly kind?: "number" | "prose";
  show(item: Item): Child;
}

/** A card with a table of some items, which is hidden while there are none. */
export class ListCard<Item> {
  readonly element: HTMLElement;
  private readonly body = element("tbody");

  constructor(
    title: string,
    description: string,
    private readonly columns: readonly ListColumn<Item>[],
    private readonly classOf: (item: Item) => string = () => "",
  ) {
    const scroll = element("div", { class: "scroll", tabindex: "0" }, table(columns, this.body));
    this.element = card(title, `list ${title.toLowerCase()}`, [caption(description)], scroll);
    this.element.hidden = true;
  }

  update(items: readonly Item[]): void {
    this.element.hidden = items.length === 0;
    const lines = items.map((item) => {
      const cells = this.columns.map(({ kind = "", show }) => element("td", { class: kind }, show(item)));
      return element("tr", { class: this.classOf(item) }, ...cells);
    });
    setChildren(this.body, lines);
  }
}

/** A share as a bar and a percentage. */
export function gauge(share: number): HTMLElement {
  const percent = Math.floor(100 * share + 1e-9);
  const bar = element("progress", { max: "100", value: String(percent) });
  return element("span", { class: "gauge" }, bar, `${percent}%`);
}
