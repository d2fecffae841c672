import type { JsonValue } from "../../shared/data/values/display.ts";
import type { Neighbours, SqlResult } from "../../shared/wire/protocol/api.ts";
import { fetchNeighbours, messageOf, query } from "../cluster/api.ts";
import { equals } from "../cluster/sql-text.ts";
import { button, card, element, setText } from "../page/dom.ts";
import { counted } from "../page/format.ts";
import { resultRegion, resultTable } from "../page/result-table.ts";
import type { Source } from "./picture.ts";

const MOST_ROWS = 100;

interface Listing {
  readonly sql: string;
  /** Which rows they are, in the words that follow their count. */
  readonly which: string;
  /** Set for rows of a view, which may have neighbours. */
  readonly view?: string;
  /** The listing that led to this one. */
  readonly before?: Listing;
}

/** The rows of the cell that the user has picked on the map, or the neighbours of one of them. */
export class RowsCard {
  private readonly summary = element("p", { class: "caption", role: "status" });
  private readonly back = button("Back to the cell", () => this.list(this.listing?.before, true));
  private readonly result = resultRegion("The rows");
  private listing?: Listing;
  private reading?: AbortController;
  readonly element = card(
    "Rows",
    "rows",
    [
      this.summary,
      element(
        "div",
        { class: "buttons" },
        this.back,
        button("Open in the console", () => this.listing && this.open(this.listing.sql)),
        button("Close", () => this.close(), { class: "quiet" }),
      ),
    ],
    this.result,
  );

  constructor(
    /** Takes the focus when the card is closed. */
    private readonly map: HTMLElement,
    private readonly open: (sql: string) => void,
    private readonly onListed: (result: SqlResult | undefined) => void,
  ) {
    this.element.hidden = true;
  }

  async showCell(source: Source, sql: string, place: string): Promise<void> {
    await this.list({ sql, which: `at ${place}`, view: "name" in source ? source.name : undefined }, false);
  }

  close(): void {
    if (this.element.contains(document.activeElement)) this.map.focus();
    void this.list(undefined, false);
  }

  /** The list `takesFocus` if it replaces the button that has that. */
  private async list(listing: Listing | undefined, takesFocus: boolean): Promise<void> {
    this.reading?.abort();
    this.reading = new AbortController();
    const { signal } = this.reading;
    this.listing = listing;
    if (takesFocus) this.result.focus();
    this.element.hidden = !listing;
    this.back.hidden = !listing?.before;
    this.result.replaceChildren();
    this.onListed(undefined);
    if (!listing) return;
    setText(this.summary, "Reading…");
    try {
      const [result, neighbours] = await Promise.all([
        query(`${listing.sql}\nLIMIT ${MOST_ROWS + 1}`, signal),
        listing.view === undefined ? null : fetchNeighbours(listing.view),
      ]);
      if (!signal.aborted) this.show(listing, result, neighbours);
    } catch (error) {
      if (!signal.aborted) setText(this.summary, `They cannot be read: ${messageOf(error)}`);
    }
  }

  private show(listing: Listing, result: SqlResult, neighbours: Neighbours | null): void {
    const rows = result.rows.slice(0, MOST_ROWS);
    const count = (result.rows.length > MOST_ROWS ? "The first " : "") + counted(rows.length, "row");
    setText(this.summary, `${count} ${listing.which}, as of version ${result.version}`);
    const leads =
      neighbours && rows.map((row) => this.leadTo({ ...listingOf(neighbours, result, row), before: listing }));
    const texts = rows.map((row) => row.map((value) => (value === null ? null : String(value))));
    const names = result.columns.map(({ name }) => name);
    this.result.replaceChildren(resultTable({ names, rows: texts }, leads ?? undefined));
    this.onListed({ ...result, rows });
  }

  private leadTo(listing: Listing): HTMLElement {
    return button("Neighbours", () => this.list(listing, true), { class: "link" });
  }
}

function listingOf(
  { select, hasDistance, where, keys }: Neighbours,
  { columns }: SqlResult,
  row: readonly JsonValue[],
): Listing {
  const conditions = keys.map(({ column, term }) => {
    const place = columns.findIndex(({ name }) => name === column);
    return equals(term, row[place], columns[place].type);
  });
  const all = [...conditions, ...(where === null ? [] : [`(${where})`])];
  return {
    sql: `${select}\nWHERE ${all.join(" AND ")}${hasDistance ? "\nORDER BY 1" : ""}`,
    which: `that the join matches with ${conditions.join(" and ")}`,
  };
}
