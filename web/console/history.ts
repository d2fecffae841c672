import { button, caption, card, element, setChildren } from "../page/dom.ts";

const KEY = "arrayview.history";
/** These keep it well within what a browser stores for one site. */
const MOST = { scripts: 100, characters: 10_000 };

/** The scripts that have been run in this browser, the latest first. */
export class History {
  private readonly list = element("div", { class: "entries" });
  private readonly empty = caption("What you run is listed here.");
  private readonly clear = button("Clear", () => this.keep([]), { class: "quiet" });
  readonly element = card("History", "history", [this.clear], this.empty, this.list);

  constructor(private readonly recall: (sql: string) => void) {
    addEventListener("storage", () => this.draw());
    this.draw();
  }

  private get scripts(): string[] {
    return JSON.parse(localStorage.getItem(KEY) ?? "[]");
  }

  add(sql: string): void {
    if (sql.length <= MOST.characters) this.keep([...new Set([sql, ...this.scripts])].slice(0, MOST.scripts));
  }

  private keep(scripts: readonly string[]): void {
    try {
      localStorage.setItem(KEY, JSON.stringify(scripts));
    } catch {
      // The storage is full, and a script must run all the same.
    }
    this.draw();
  }

  private draw(): void {
    const { scripts } = this;
    this.empty.hidden = scripts.length > 0;
    setChildren(
      this.list,
      scripts.map((sql) => button(sql, () => this.recall(sql), { class: "link", title: sql, value: sql })),
    );
  }
}
