import { sqlName } from "../../shared/data/sql-names.ts";
import type { Status } from "../../shared/wire/protocol/api.ts";
import { messageOf } from "../cluster/api.ts";
import { statementsOf } from "../cluster/sql-text.ts";
import { parametersOf, pictureIn } from "../map/picture.ts";
import { addressOf, currentParameters } from "../page/address.ts";
import { button, caption, card, element, setText } from "../page/dom.ts";
import { counted, size } from "../page/format.ts";
import { resultRegion } from "../page/result-table.ts";
import { completionsFor } from "./completion.ts";
import { Editor } from "./editor.ts";
import { download, FILE_FORMATS, type FileFormat, tabSeparated } from "./exports.ts";
import { History } from "./history.ts";
import { mistakeIn } from "./mistake.ts";
import { failureOf, isExplain, type Outcome, outcomeOf } from "./outcome.ts";
import { Relations } from "./relations.ts";

const DRAFT_KEY = "arrayview.draft";
/** A browser stores only a few million characters for a site. */
const LONGEST_DRAFT = 1_000_000;
const FIRST_ARRAY = `CREATE ARRAY stars <mag:double> [ra:double=0,360; dec:double=-90,90];
INSERT INTO stars VALUES (101.29, -16.72, -1.46), (95.99, -52.70, -0.74), (279.23, 38.78, 0.03)`;

export class ConsolePage {
  private readonly relations = new Relations((name) => this.editor.insert(name));
  private readonly history = new History((sql) => this.write(sql));
  private readonly editor: Editor = new Editor(
    { "Mod-Enter": () => this.run(), "Mod-Shift-Enter": () => this.explain(), Escape: () => this.running?.abort() },
    completionsFor(this.relations),
    () => this.keepDraft(),
  );
  private readonly cancel = button("Cancel", () => this.running?.abort(), { hidden: "" });
  private readonly summary = element("p", { class: "caption", role: "status" });
  private readonly notices = element("ul", { class: "notices" });
  private readonly mapLink = element("a", {}, "Show on the map");
  private readonly exports = element(
    "div",
    { class: "buttons exports", hidden: "" },
    button("Copy", () => this.copy()),
    ...Object.entries(FILE_FORMATS).map(([name, format]) => button(`Download ${name}`, () => this.download(format))),
    this.mapLink,
  );
  private readonly body = resultRegion("Result");
  private result: Outcome["result"];
  private running?: AbortController;
  private suggested = "";
  readonly element = element(
    "div",
    { class: "panels console" },
    card(
      "SQL console",
      "work",
      [caption("Ctrl+Enter runs the text, or what is selected. With Shift it explains.")],
      this.editor.element,
      element(
        "div",
        { class: "buttons" },
        onceOnly(button("Run", () => this.run(), { class: "primary" })),
        button("Explain", () => this.explain()),
        this.cancel,
        this.summary,
        this.exports,
      ),
      this.notices,
      this.body,
    ),
    element("div", { class: "side" }, this.relations.element, this.history.element),
  );

  constructor() {
    this.body.hidden = true;
    this.editor.text = sessionStorage.getItem(DRAFT_KEY) ?? "";
    // Leaving would stop a script half-way.
    addEventListener("beforeunload", (event) => this.running && event.preventDefault());
  }

  async update({ version, arrays }: Status): Promise<void> {
    const { source } = pictureIn(currentParameters());
    const name = source && "name" in source ? source.name : arrays[0]?.name;
    if (!this.suggested && !this.editor.text)
      this.editor.text = this.suggested = name === undefined ? FIRST_ARRAY : `SELECT * FROM ${sqlName(name)} LIMIT 100`;
    await this.relations.update(version, arrays);
  }

  /** The text that this replaces goes into the history. */
  write(sql: string): void {
    const draft = this.editor.text.trim();
    if (draft && draft !== this.suggested) this.history.add(draft);
    this.editor.text = sql;
    this.editor.focus();
  }

  private keepDraft(): void {
    const { text } = this.editor;
    if (text === this.suggested || text.length > LONGEST_DRAFT) sessionStorage.removeItem(DRAFT_KEY);
    else sessionStorage.setItem(DRAFT_KEY, text);
  }

  /** `EXPLAIN` covers only the first statement of a script, and the others would really run. */
  private explain(): void {
    const statements = statementsOf(this.editor.passage.text);
    if (statements.length === 1) void this.run(isExplain(statements[0]) ? "" : "EXPLAIN ");
    else if (!this.running) this.show({ summary: "Explain takes one statement. Select the one that you mean." });
  }

  private run(prefix = ""): Promise<void> {
    const { text: whole, passage } = this.editor;
    const sql = prefix + passage.text;
    const markIn = (error: string): string => {
      const mistake = mistakeIn(whole, sql, passage.start - prefix.length, error);
      if (whole === this.editor.text) this.editor.mark(mistake);
      return mistake?.message ?? error;
    };
    return this.exclusively("Running…", async (signal) => {
      this.editor.mark(undefined);
      this.body.ariaBusy = "true";
      this.history.add(passage.text.trim());
      const request = { sql, readOnly: prefix !== "" };
      this.show(await outcomeOf(request, signal).catch((error) => failureOf(error, signal, markIn)));
    });
  }

  private download(format: FileFormat): Promise<void> {
    const sql = this.result?.sql ?? "";
    const progress = (bytes: number): void => setText(this.cancel, `Cancel, at ${size(bytes)}`);
    return this.exclusively("Downloading…", async (signal) => {
      const summary = await download(sql, format, signal, progress).then(
        (version) => `Downloaded all rows as ${format.name} · version ${version}`,
        (error) => (signal.aborted ? "Cancelled." : `Nothing was saved: ${messageOf(error)}`),
      );
      setText(this.summary, summary);
    });
  }

  private async copy(): Promise<void> {
    if (!this.result) return;
    const { rows, hasMore } = this.result;
    try {
      await navigator.clipboard.writeText(tabSeparated(this.result));
      setText(this.summary, `Copied ${hasMore ? "the first " : ""}${counted(rows.length, "row")}`);
    } catch {
      setText(this.summary, "The browser does not let this page copy. Select the rows, or download them.");
    }
  }

  /** Does nothing while something else runs. */
  private async exclusively(doing: string, act: (signal: AbortSignal) => Promise<void>): Promise<void> {
    if (this.running) return;
    this.running = new AbortController();
    this.cancel.hidden = false;
    setText(this.cancel, "Cancel");
    setText(this.summary, doing);
    await act(this.running.signal).finally(() => {
      if (document.activeElement === this.cancel) this.editor.focus();
      this.cancel.hidden = true;
      this.running = undefined;
    });
  }

  private show({ summary, notices = [], body, result }: Outcome): void {
    setText(this.summary, summary);
    this.notices.replaceChildren(...notices.map((notice) => element("li", {}, notice)));
    this.body.replaceChildren(body ?? "");
    this.body.hidden = !body;
    this.body.ariaBusy = "false";
    this.body.scrollTo(0, 0);
    this.result = result;
    this.exports.hidden = !result;
    this.mapLink.hidden = /^(show|describe)\b/i.test(result?.sql ?? "");
    this.mapLink.href = addressOf("cluster", parametersOf({ source: result && { query: withOwnNames(result) } }));
  }
}

/** Neither a double click nor a key that is held down presses it again, which would insert the same rows twice. */
function onceOnly(pressed: HTMLButtonElement): HTMLButtonElement {
  pressed.addEventListener("click", (event) => event.detail > 1 && event.stopImmediatePropagation(), { capture: true });
  pressed.addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault());
  return pressed;
}

/** The map tells columns apart by their names, so a second `ra` becomes `ra_4`, after its place. */
function withOwnNames({ sql, names }: NonNullable<Outcome["result"]>): string {
  const folded = names.map((name) => name.toLowerCase());
  if (new Set(folded).size === names.length) return sql;
  const own = names.map((name, i) => sqlName(folded.indexOf(folded[i]) === i ? name : `${name}_${i + 1}`));
  return `SELECT * FROM (${sql}) AS result (${own.join(", ")})`;
}
