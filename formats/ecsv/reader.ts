/** ECSV: a YAML header in `#` lines, then the column names and the rows, with spaces or commas between the fields. */

import { fail } from "../../shared/base/errors.ts";
import { checkLimit } from "../../shared/base/limits.ts";
import { foldName } from "../../shared/data/schema.ts";
import type { SourceBlock } from "../../shared/data/source.ts";
import { Layout } from "../astro/layout.ts";
import { linesOf } from "../astro/lines.ts";
import { notify, quoted, refuse } from "../astro/options.ts";
import { TextTable } from "../astro/text-table.ts";
import { withMasksApplied } from "../common/astropy-masks.ts";
import { checkRowLength, type ReadOptions, sourceOf } from "../common/format.ts";
import { FieldSplitter } from "./fields.ts";
import { type EcsvHeader, parseEcsvHeader } from "./header.ts";

const SIGNATURE = /^\s*# *%ECSV\b/;
const BAD_QUOTE = 'a field opens a quote and does not close it at its end; write a quote inside a quoted field as ""';

export function looksLikeEcsv(head: Buffer): boolean {
  return SIGNATURE.test(head.toString());
}

export async function* readEcsv(bytes: AsyncIterable<Uint8Array>, options: ReadOptions): AsyncGenerator<SourceBlock> {
  const source = sourceOf(options);
  const head: string[] = [];
  let headLength = 0;
  let isSigned = false;
  let body: Body | undefined;
  for await (const { texts, first, isLast } of linesOf(bytes, options)) {
    for (const [index, text] of texts.entries()) {
      if (!body && /^\s*(#|$)/.test(text)) {
        isSigned ||= SIGNATURE.test(text);
        head.push(text);
        checkLimit((headLength += text.length + 1), "textRowCharacters", `${source}: the length of the header`);
        continue;
      }
      if (!isSigned) refuse(options, "line 1", "an ECSV file begins with # %ECSV; name plain delimited text .csv");
      body ??= new Body(await parseEcsvHeader(head, options), options);
      body.add(text, first + index);
      if (isLast) body.finish(text, first);
    }
    if (body) yield* body.take(isLast);
  }
  if (!body) fail("bad_input", `${source} ends before the line of column names; is it cut short?`);
}

/** All that follows the header. */
class Body {
  private readonly table: TextTable;
  private readonly splitter: FieldSplitter;
  private hasNames = false;
  private rowLine = 0;
  private rowLength = 0;

  constructor(
    private readonly header: EcsvHeader,
    private readonly options: ReadOptions,
  ) {
    this.table = new TextTable(new Layout(header.columns, options));
    this.splitter = new FieldSplitter(header.delimiter);
  }

  add(text: string, line: number): void {
    if (!this.splitter.isOpen) {
      if (text.trim() === "" || this.isComment(text)) return;
      this.rowLine = line;
      this.rowLength = 0;
    }
    this.rowLength += text.length + 1;
    checkRowLength(this.rowLength, this.rowLine, this.options);
    const fields = this.splitter.split(text);
    if (fields === "unfinished") return;
    if (fields === "bad quote") refuse(this.options, `line ${this.rowLine}`, BAD_QUOTE);
    if (this.hasNames) this.table.add(this.rowLine, fields);
    else this.checkNames(fields);
  }

  /** astropy does not quote a string that begins with `#`, so such a line may be a row. */
  private isComment(text: string): boolean {
    if (!text.trimStart().startsWith("#")) return false;
    const { columns, delimiter } = this.header;
    if (!("type" in columns[0] && columns[0].type === "string") || /^\s*#+(\s|$)/.test(text)) return true;
    const fields = new FieldSplitter(delimiter).split(text);
    return typeof fields === "string" || fields.length !== columns.length;
  }

  private checkNames(names: readonly string[]): void {
    const { columns, delimiter } = this.header;
    const bad = (why: string): never => refuse(this.options, `line ${this.rowLine}`, why);
    if (names.length !== columns.length) {
      const between = delimiter === " " ? "spaces" : "commas";
      bad(
        `the header declares ${columns.length} columns with ${between} between them, but this line names ${names.length}`,
      );
    }
    for (const [i, { name }] of columns.entries()) {
      if (foldName(name.trim()) !== foldName(names[i].trim()))
        bad(`column ${i + 1} is ${quoted(names[i])} here, but ${quoted(name)} in the header`);
    }
    this.hasNames = true;
  }

  /** `rest` is what follows the last line end. */
  finish(rest: string, line: number): void {
    if (this.splitter.isOpen) refuse(this.options, `line ${this.rowLine}`, BAD_QUOTE);
    if (rest.trim() !== "") notify(this.options, `line ${line}, the last, has no line end; is the file cut short?`);
  }

  *take(isWhole: boolean): Generator<SourceBlock> {
    for (const block of this.table.take(isWhole)) yield this.header.mayHaveMasks ? withMasksApplied(block) : block;
  }
}
