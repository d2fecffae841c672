import { ArrayViewError } from "../../shared/base/errors.ts";
import type { SqlResult } from "../../shared/wire/protocol/api.ts";
import { FRAMES_TYPE } from "../../shared/wire/protocol/frames.ts";
import { framedBytes, messageOf, sendSql } from "../cluster/api.ts";
import { outlinesOf, quoteName } from "../cluster/sql-text.ts";
import { button, caption, card, element, setText } from "../page/dom.ts";
import { counted, duration } from "../page/format.ts";
import { readFirstRows } from "./first-rows.ts";
import { resultTable } from "./result-table.ts";

const FIRST_ARRAY = `CREATE ARRAY stars <mag:double> [ra:double=0,360; dec:double=-90,90];
INSERT INTO stars VALUES (101.29, -16.72, -1.46), (95.99, -52.70, -0.74), (279.23, 38.78, 0.03)`;

interface Outcome {
  readonly summary: string;
  readonly notices: readonly string[];
  readonly body?: HTMLElement;
}

export class SqlConsole {
  private readonly editor = element("textarea", {
    "aria-label": "SQL",
    rows: "3",
    spellcheck: "false",
    autocapitalize: "off",
  });
  private readonly cancel = button("Cancel", () => this.running?.abort(), { hidden: "" });
  private readonly summary = element("p", { class: "caption", role: "status" });
  private readonly notices = element("ul", { class: "notices" });
  private readonly result = element("div", {
    class: "result",
    tabindex: "0",
    role: "region",
    "aria-label": "Result",
    hidden: "",
  });
  private running?: AbortController;
  private isTouched = false;
  readonly element = card(
    "SQL console",
    "console",
    [caption("Ctrl+Enter runs the text, or what is selected. With Shift it explains.")],
    this.editor,
    element(
      "div",
      { class: "buttons" },
      button("Run", () => this.run(this.text), { class: "primary" }),
      button("Explain", () => this.explain()),
      this.cancel,
      this.summary,
    ),
    this.notices,
    this.result,
  );

  constructor() {
    this.editor.addEventListener("input", () => (this.isTouched = true));
    this.editor.addEventListener("keydown", (event) => {
      if (event.key === "Escape") this.running?.abort();
      if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      if (event.shiftKey) this.explain();
      else void this.run(this.text);
    });
  }

  /** Offers something to begin with, until the user types. */
  suggest(source: string | undefined): void {
    const sql = source === undefined ? FIRST_ARRAY : `SELECT * FROM ${quoteName(source)} LIMIT 100`;
    if (!this.isTouched && this.editor.value !== sql) this.editor.value = sql;
  }

  private get text(): string {
    const { value, selectionStart, selectionEnd } = this.editor;
    return value.slice(selectionStart, selectionEnd).trim() || value;
  }

  /** `EXPLAIN` covers only the first statement of a script, and the others would really run. */
  private explain(): void {
    const outlines = outlinesOf(this.text);
    if (outlines.length === 1) void this.run(/^explain\b/i.test(outlines[0]) ? this.text : `EXPLAIN ${this.text}`);
    else if (!this.running)
      this.show({ summary: "Explain takes one statement. Select the one that you mean.", notices: [] });
  }

  private async run(sql: string): Promise<void> {
    // A second press must not insert the same rows twice.
    if (this.running) return;
    this.running = new AbortController();
    const { signal } = this.running;
    this.cancel.hidden = false;
    setText(this.summary, "Running…");
    this.show(await outcomeOf(sql, signal).catch((error) => failure(error, signal)));
    if (document.activeElement === this.cancel) this.editor.focus();
    this.cancel.hidden = true;
    this.running = undefined;
  }

  private show({ summary, notices, body }: Outcome): void {
    setText(this.summary, summary);
    this.notices.replaceChildren(...notices.map((notice) => element("li", {}, notice)));
    this.result.replaceChildren(body ?? "");
    this.result.hidden = !body;
    this.result.scrollTo(0, 0);
  }
}

async function outcomeOf(sql: string, signal: AbortSignal): Promise<Outcome> {
  const startMs = performance.now();
  const time = (): string => duration(performance.now() - startMs);
  // Unlike JSON this streams, so the coordinator never holds a huge result either.
  const response = await sendSql(sql, `text/csv, ${FRAMES_TYPE}`, signal);
  const { headers, body } = response;
  if (!body || headers.get("content-type") !== FRAMES_TYPE) {
    const { message, version, notices }: SqlResult = await response.json();
    return { summary: `${message} · ${time()} · version ${version}`, notices };
  }
  const result = await readFirstRows(framedBytes(body));
  const { rows, hasMore } = result;
  const notices: string[] = JSON.parse(decodeURIComponent(headers.get("arrayview-notices") ?? "[]"));
  if (hasMore) notices.push("The rest was not fetched. To save it all, use arrayview sql -o FILE.");
  const isPlan = /^explain\b/i.test(outlinesOf(sql).at(-1) ?? "");
  const what = isPlan ? "Plan" : (hasMore ? "The first " : "") + counted(rows.length, "row");
  return {
    summary: `${what} · ${time()} · version ${headers.get("arrayview-version")}`,
    notices,
    body: isPlan ? element("pre", {}, rows.map(([line]) => line).join("\n")) : resultTable(result),
  };
}

function failure(error: unknown, signal: AbortSignal): Outcome {
  if (signal.aborted)
    return { summary: "Cancelled. A statement that changes something may still commit.", notices: [] };
  const [summary, message] =
    error instanceof ArrayViewError
      ? [`Failed: ${error.code}`, error.message]
      : ["Failed", `The result broke off: ${messageOf(error)}`];
  return { summary, notices: [], body: element("pre", { class: "failure", role: "alert" }, message) };
}
