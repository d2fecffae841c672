/**
 * The structure of a VOTable, followed as a parser meets its elements. Only one table's rows are gathered.
 *
 *     <VOTABLE><RESOURCE><TABLE>
 *       <FIELD name="ra" datatype="double"/>                      a column
 *       <DATA>                                                    here the table is chosen or passed over
 *         <TABLEDATA><TR><TD>10.68</TD></TR></TABLEDATA>          rows as text, or else
 *         <BINARY><STREAM encoding="base64">…</STREAM></BINARY>   rows as bytes, for `binary.ts`
 */
import { fail } from "../../shared/base/errors.ts";
import { checkLimit } from "../../shared/base/limits.ts";
import type { SourceBlock } from "../../shared/data/source.ts";
import { Layout } from "../astro/layout.ts";
import { notify, quoted, refuse } from "../astro/options.ts";
import { TableChoice } from "../astro/table-choice.ts";
import { TextTable } from "../astro/text-table.ts";
import { checkRowLength, type ReadOptions, sourceOf } from "../common/format.ts";
import { BinaryTable } from "./binary.ts";
import { type Attributes, EXACT_INFO, fieldOf, textColumn, type VoField } from "./fields.ts";

interface TableHead {
  readonly number: number;
  readonly attributes: Attributes;
  readonly fields: VoField[];
}

const DEEPEST = 100;
const LONGEST_MESSAGE = 500;
/** All that may stand within the data of a table. To skip anything else might lose rows. */
const CHILDREN = new Map([
  ["DATA", ["TABLEDATA", "BINARY", "BINARY2", "FITS", "INFO"]],
  ["TABLEDATA", ["TR"]],
  ["TR", ["TD"]],
  ["TD", []],
  ["BINARY", ["STREAM"]],
  ["BINARY2", ["STREAM"]],
  ["STREAM", []],
]);

/** Follows the elements of a VOTable as a parser meets them, and gathers the rows of one table. */
export class VoDocument {
  private readonly path: string[] = [];
  private readonly choice: TableChoice;
  private readonly fieldsById = new Map<string, VoField[]>();
  private readonly nullsById = new Map<string, string | undefined>();
  private head?: TableHead;
  private firstHead?: TableHead;
  /**
   * The tables that have shown no DATA so far. Unless a later one borrows its fields, such a table is an empty result.
   */
  private readonly empty = new Map<VoField[], TableHead>();
  private isInMeta = false;
  /** The table that is read. */
  private chosen?: TableHead;
  private rows?: TextTable | BinaryTable;
  private isReading = false;
  private row: { line: number; length: number; cells: string[] } = { line: 0, length: 0, cells: [] };
  private text = "";
  private info: Attributes = {};
  /** What a service that is older than QUERY_STATUS says of a failure. */
  private complaint?: string;
  private isOverflow = false;
  private isExact = false;

  constructor(
    private readonly options: ReadOptions,
    private readonly line: () => number,
  ) {
    this.choice = new TableChoice(options);
  }

  readonly refuse = (why: string): never => refuse(this.options, `line ${this.line()}`, why);

  /** `name` has no namespace prefix. */
  open(name: string, attributes: Attributes): void {
    const parent = this.path.at(-1);
    if (parent === undefined && name !== "VOTABLE") this.refuse(`this is no VOTable: it begins with <${name}>`);
    if (this.path.push(name) > DEEPEST) this.refuse(`elements lie more than ${DEEPEST} deep`);
    this.text = "";
    if (name === "INFO") this.info = attributes;
    this.isExact ||= name === "INFO" && attributes.name === EXACT_INFO;
    if (name === "RESOURCE") this.isInMeta = attributes.type === "meta";
    if (name === "VALUES" && attributes.ID) this.nullsById.set(attributes.ID, attributes.null);
    if (this.isReading) this.openInData(name, parent ?? "", attributes);
    else if (name === "TABLE" && parent !== "TABLE") this.openTable(attributes);
    else if (this.head) this.openInTable(this.head, name, parent, attributes);
  }

  private openTable(attributes: Attributes): void {
    const borrowed = this.fieldsById.get(attributes.ref ?? "") ?? [];
    const fields = [...borrowed];
    this.empty.delete(borrowed);
    if (attributes.ID) this.fieldsById.set(attributes.ID, fields);
    this.head = { number: (this.head?.number ?? 0) + 1, attributes, fields };
    this.firstHead ??= this.head;
    if (!this.isInMeta) this.empty.set(fields, this.head);
  }

  private offer(head: TableHead): boolean {
    const isTaken = this.choice.takes(head.number, head.attributes.name ?? head.attributes.ID);
    if (isTaken) this.chosen = head;
    return isTaken;
  }

  private offerEmptyTables(): void {
    for (const head of this.empty.values()) if (head.fields.length > 0) this.offer(head);
    this.empty.clear();
  }

  private openInTable(head: TableHead, name: string, parent: string | undefined, attributes: Attributes): void {
    const { fields } = head;
    if (name === "FIELD" && parent === "TABLE") {
      fields.push(fieldOf(attributes, fields.length, this.refuse));
      checkLimit(fields.length, "sourceColumns", `${sourceOf(this.options)}: the number of columns`);
    } else if (name === "VALUES" && parent === "FIELD" && this.path.at(-3) === "TABLE") {
      fields[fields.length - 1].nullText = (attributes.null ?? this.nullsById.get(attributes.ref ?? ""))?.trim();
    } else if (name === "DATA" && parent === "TABLE") {
      this.empty.delete(fields);
      this.offerEmptyTables();
      this.isReading = this.offer(head);
    } else if (CHILDREN.has(name) && !this.path.includes("DATA")) {
      this.refuse(`<${name}> must stand within <DATA>`);
    }
  }

  private openInData(name: string, parent: string, { href, encoding }: Attributes): void {
    if (CHILDREN.get(parent)?.includes(name) === false) this.refuse(`<${name}> cannot stand within <${parent}>`);
    const fields = this.chosen?.fields ?? [];
    if (name === "TD") {
      if (encoding && encoding !== "none") this.refuse(`a TD with the encoding ${quoted(encoding)} cannot be read`);
    } else if (name === "TR") {
      this.row = { line: this.line(), length: 0, cells: [] };
    } else if (name === "FITS") {
      this.refuse("the rows are in a FITS file within the VOTable or beside it; load that FITS file itself");
    } else if (name === "TABLEDATA" || name === "STREAM") {
      if (this.rows) this.refuse("the table has its rows twice");
      if (href)
        this.refuse(
          `the rows are elsewhere, at ${quoted(href, 200)}, and are never fetched; save the table with its rows`,
        );
      if (name === "STREAM" && encoding !== "base64") this.refuse('a STREAM must have encoding="base64"');
      this.rows =
        name === "STREAM"
          ? new BinaryTable(fields, parent === "BINARY2", this.isExact, this.options)
          : this.textTable(fields);
    }
  }

  private textTable(fields: readonly VoField[]): TextTable {
    return new TextTable(new Layout(fields.map(textColumn), this.options));
  }

  /** One element's text may come in several parts. */
  addText(text: string): void {
    const name = this.path.at(-1) ?? "";
    if (name === "INFO") {
      this.text = (this.text + text).trimStart().slice(0, 2 * LONGEST_MESSAGE);
    } else if (!this.isReading) {
      return;
    } else if (name === "TD") {
      this.text += text;
      this.grow(text.length);
    } else if (name === "STREAM" && this.rows instanceof BinaryTable) {
      if (!this.rows.write(text)) this.refuse("the STREAM is damaged at or above this line: it is not base64");
    } else if (text.trim() !== "" && CHILDREN.has(name)) {
      this.refuse(`the text ${quoted(text.trim())} cannot stand within <${name}>`);
    }
  }

  private grow(characters: number): void {
    this.row.length += characters;
    checkRowLength(this.row.length, this.row.line, this.options);
  }

  close(): void {
    const name = this.path.pop();
    if (name === "INFO") this.closeInfo();
    if (name === "RESOURCE") this.isInMeta = false;
    if (!this.isReading) return;
    if (name === "TD") {
      this.row.cells.push(this.text.trim());
      this.grow(1);
    } else if (name === "TR" && this.rows instanceof TextTable) {
      this.rows.add(this.row.line, this.row.cells);
    } else if (name === "DATA") {
      this.isReading = false;
    }
  }

  /** A service may report a failure after the rows that it did send. */
  private closeInfo(): void {
    const name = (this.info.name ?? this.info.ID)?.toUpperCase();
    const { value = "" } = this.info;
    const said = this.text.trim();
    if (name === "ERROR" && (value || said)) this.complaint ??= quoted(value || said, LONGEST_MESSAGE);
    if (name !== "QUERY_STATUS") return;
    if (value.toUpperCase() === "ERROR")
      this.refuse(`the query that made this file failed${said ? `: ${quoted(said, LONGEST_MESSAGE)}` : ""}`);
    this.isOverflow ||= value.toUpperCase() === "OVERFLOW";
  }

  *take(): Generator<SourceBlock> {
    if (this.rows) yield* this.rows.take(false);
  }

  *finish(): Generator<SourceBlock> {
    const { options, complaint } = this;
    const source = sourceOf(options);
    this.offerEmptyTables();
    const head = this.chosen ?? this.firstHead;
    if (!head) fail("bad_input", `${source} has no TABLE${complaint ? `; the service says ${complaint}` : ""}`);
    if (!this.choice.isEmpty) this.choice.finish();
    const rows = this.rows ?? this.textTable(head.fields);
    yield* rows.take(true);
    const { nrows } = head.attributes;
    if (nrows && Number(nrows) !== rows.rowCount) {
      const mismatch = `the TABLE has nrows=${quoted(nrows)}, but the number of its rows is ${rows.rowCount}`;
      // People take rows out of text by hand, but not out of base64.
      if (rows instanceof BinaryTable) fail("bad_input", `${source}: ${mismatch}`);
      notify(options, mismatch);
    }
    if (complaint) notify(options, `the service that made it reports an error: ${complaint}`);
    if (this.isOverflow)
      notify(
        options,
        `the service cut the result at its limit of rows (QUERY_STATUS is OVERFLOW), so the query may have more than these ${rows.rowCount}`,
      );
  }
}
