import { type Child, card, element, setChildren } from "./dom.ts";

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
    caption: string,
    private readonly columns: readonly ListColumn<Item>[],
    private readonly classOf: (item: Item) => string = () => "",
  ) {
    const head = element(
      "tr",
      {},
      ...columns.map(({ title, kind = "" }) => element("th", { scope: "col", class: kind }, title)),
    );
    const table = element("table", {}, element("thead", {}, head), this.body);
    const scroll = element("div", { class: "scroll", tabindex: "0" }, table);
    this.element = card(title, `list ${title.toLowerCase()}`, [element("p", { class: "caption" }, caption)], scroll);
  }

  update(items: readonly Item[]): void {
    this.element.hidden = items.length === 0;
    const lines = items.map((item) =>
      element(
        "tr",
        { class: this.classOf(item) },
        ...this.columns.map(({ kind = "", show }) => element("td", { class: kind }, show(item))),
      ),
    );
    setChildren(this.body, lines);
  }
}

/** A share as a bar and a percentage. */
export function gauge(share: number): HTMLElement {
  const percent = Math.floor(100 * share + 1e-9);
  return element(
    "span",
    { class: "gauge" },
    element("progress", { max: "100", value: String(percent) }),
    `${percent}%`,
  );
}
