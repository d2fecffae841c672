import { quoteName, sqlName } from "../../shared/data/sql-names.ts";
import { messageOf, query } from "../cluster/api.ts";
import { button, caption, card, element } from "../page/dom.ts";

interface Relation {
  readonly name: string;
  readonly kind: "array" | "view";
}

interface Column {
  readonly name: string;
  readonly type: string;
}

interface Entry extends Relation {
  readonly details: HTMLDetailsElement;
  readonly list: HTMLElement;
  /** What `list` shows. */
  shown?: string;
}

/** The arrays and views, each of which opens to its columns. A click on a column writes its name. */
export class Relations {
  private readonly list = element("div", { class: "entries" });
  private readonly empty = caption("None yet.");
  readonly element = card("Arrays and views", "relations", [], this.empty, this.list);
  private entries = new Map<string, Entry>();
  private readonly columns = new Map<string, Promise<Column[]>>();
  private version?: number;

  constructor(private readonly write: (text: string) => void) {}

  get all(): Relation[] {
    return [...this.entries.values()];
  }

  async update(version: number, arrays: readonly { name: string }[]): Promise<void> {
    if (version === this.version) return;
    // Unlike the status, this has the plain views too.
    const views = await query("SHOW VIEWS");
    this.version = version;
    this.columns.clear();
    const all = [
      ...arrays.map(({ name }): Relation => ({ name, kind: "array" })),
      ...views.rows.map(([name]): Relation => ({ name: String(name), kind: "view" })),
    ];
    const before = this.entries;
    this.entries = new Map(
      all.map((each) => [JSON.stringify(each), before.get(JSON.stringify(each)) ?? this.entryOf(each)]),
    );
    // Those that stay are not moved, as that would take the focus from them.
    for (const [key, { details }] of before) if (!this.entries.has(key)) details.remove();
    for (const [i, { details }] of [...this.entries.values()].entries())
      if (!details.parentNode) this.list.insertBefore(details, this.list.children[i] ?? null);
    this.empty.hidden = all.length > 0;
    await Promise.all([...this.entries.values()].map((entry) => this.fill(entry)));
  }

  columnsOf(relation: string): Promise<Column[]> {
    const columns =
      this.columns.get(relation) ??
      query(`DESCRIBE ${quoteName(relation)}`).then(({ rows }) =>
        rows.map(([name, type]) => ({ name: String(name), type: String(type) })),
      );
    this.columns.set(relation, columns);
    return columns;
  }

  private entryOf({ name, kind }: Relation): Entry {
    const list = element("ul");
    const details = element("details", {}, element("summary", {}, name, " ", element("small", {}, kind)), list);
    const entry = { name, kind, details, list };
    details.addEventListener("toggle", () => this.fill(entry));
    return entry;
  }

  private async fill(entry: Entry): Promise<void> {
    if (!entry.details.open) return;
    const columns = await this.columnsOf(entry.name).catch(messageOf);
    if (JSON.stringify(columns) === entry.shown) return;
    entry.shown = JSON.stringify(columns);
    const itemOf = ({ name, type }: Column): HTMLElement =>
      element(
        "li",
        {},
        button(name, () => this.write(sqlName(name)), { class: "link" }),
        " ",
        element("small", {}, type),
      );
    entry.list.replaceChildren(...(typeof columns === "string" ? [element("li", {}, columns)] : columns.map(itemOf)));
  }
}
