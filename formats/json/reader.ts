/** A `.json` file may be an array of objects, GeoJSON, or objects one after another, on a line each or not. */

import { type ParsedElementInfo, Tokenizer, TokenParser, TokenType } from "@streamparser/json";
import { ArrayViewError, fail, messageOf } from "../../shared/base/errors.ts";
import type { SourceBlock } from "../../shared/data/source.ts";
import { checkRowLength, type ReadOptions, sourceOf } from "../common/format.ts";
import { NumberQuoter, parseJsonLine } from "../common/json-numbers.ts";
import { decodeText } from "../common/text-decoding.ts";
import { isFeature, isFeatureCollection, isObject } from "./geojson.ts";
import { JsonRows } from "./json-rows.ts";
import { readJsonLines } from "./ndjson.ts";

/** A first line that is longer is taken for a whole document. */
const FIRST_LINE_CHARACTERS = 2 ** 20;
/** The parser's work for each value grows with its depth. */
const MOST_LEVELS = 200;

export async function* readJson(bytes: AsyncIterable<Uint8Array>, options: ReadOptions): AsyncGenerator<SourceBlock> {
  const rest = decodeText(bytes, options);
  let head = "";
  while (head.length < FIRST_LINE_CHARACTERS && !head.trimStart().includes("\n")) {
    const next = await rest.next();
    if (next.done) break;
    head += next.value;
    // A live source has paused within its first line, and a document's reader need not wait for the end of that.
    if (options.eager && next.value === "" && /^\s*(\[|\{.*\})/.test(head)) break;
  }
  async function* texts(): AsyncGenerator<string> {
    yield head;
    yield* rest;
  }
  const [firstLine] = head.trimStart().split("\n", 1);
  if (firstLine === "") fail("bad_input", `${sourceOf(options)} is empty`);
  if (isRow(firstLine, firstLine.length < head.trim().length || (options.eager === true && head.includes("\n"))))
    return yield* readJsonLines(texts(), options);

  const document = new JsonDocument(firstLine.startsWith("["), options);
  for await (const text of texts()) yield* document.write(text);
  yield* document.write("", true);
  yield* document.end();
}

/** If no line is known to follow, an object with rows inside is left for the document's reader to judge. */
function isRow(line: string, mayGoOn: boolean): boolean {
  try {
    const value = parseJsonLine(line);
    return isObject(value) && !isFeatureCollection(value) && !isWrapper(value) && (mayGoOn || !holdsRows(value));
  } catch {
    return false;
  }
}

/** Such as `{"data": [{…}, {…}]}`, or what pandas writes by default: `{"x": {"0": 1, "1": 2}}`. */
function isWrapper(value: unknown): boolean {
  if (!isObject(value) || isFeature(value)) return false;
  const members = Object.values(value);
  return members.length > 0 && members.every((member) => typeof member === "object" && member !== null);
}

function holdsRows(value: unknown): boolean {
  return isObject(value) && Object.values(value).some((member) => Array.isArray(member) && isObject(member[0]));
}

/** Parses as the text comes, and holds one row at a time. */
class JsonDocument {
  private readonly tokenizer = new Tokenizer();
  private readonly quoter = new NumberQuoter();
  private readonly source: string;
  private readonly rows: JsonRows;
  private readonly blocks: SourceBlock[] = [];
  /** Whether rows have been taken out of the outermost value that is open. */
  private hasInnerRows = false;
  /** Whether the last outermost object had an array of objects, which were the rows if it is the only one. */
  private holdsRows = false;
  private line = 1;
  private depth = 0;
  /** The length of the text since the last row. */
  private characters = 0;

  constructor(
    private readonly isArray: boolean,
    private readonly options: ReadOptions,
  ) {
    this.source = sourceOf(options);
    this.rows = new JsonRows(options);
    const parser = new TokenParser({ paths: ["$", isArray ? "$.*" : "$.features.*"], separator: "" });
    parser.onValue = (found) => this.onValue(found);
    this.tokenizer.onToken = (token) => {
      if (token.token === TokenType.LEFT_BRACE || token.token === TokenType.LEFT_BRACKET) this.depth++;
      if (token.token === TokenType.RIGHT_BRACE || token.token === TokenType.RIGHT_BRACKET) this.depth--;
      if (this.depth > MOST_LEVELS) throw new Error(`it is nested more than ${MOST_LEVELS} levels deep`);
      parser.write(token);
    };
  }

  write(part: string, isLast = false): SourceBlock[] {
    const text = this.quoter.quote(part, isLast);
    // The tokenizer counts no lines, so it gets them one at a time.
    for (let from = 0; from < text.length; ) {
      const end = text.indexOf("\n", from) + 1 || text.length;
      this.characters += end - from;
      this.parsing(() => this.tokenizer.write(text.slice(from, end)));
      checkRowLength(this.characters, this.line, this.options);
      if (text[end - 1] === "\n") this.line++;
      from = end;
    }
    if (this.options.eager && this.rows.length > 0) this.blocks.push(this.rows.take());
    return this.blocks.splice(0);
  }

  end(): SourceBlock[] {
    if (this.depth > 0) fail("bad_input", `${this.source} is cut short: its JSON ends with a bracket still open`);
    this.parsing(() => this.tokenizer.end());
    if (this.holdsRows && !this.rows.hasGiven && this.rows.length === 1) this.refuseWrapper();
    if (!this.rows.hasGiven || this.rows.length > 0) this.blocks.push(this.rows.take());
    return this.blocks;
  }

  private onValue({ value, parent, stack }: ParsedElementInfo): void {
    if (stack.length === 0) {
      if (isFeatureCollection(value)) this.rows.checkCrs(value);
      const rowsWereInside = this.hasInnerRows;
      this.hasInnerRows = false;
      if (rowsWereInside || (this.isArray && Array.isArray(value))) return;
      if (isFeatureCollection(value) && isObject(value) && Array.isArray(value.features)) return;
      if (isWrapper(value) || isFeatureCollection(value)) this.refuseWrapper();
      this.holdsRows = holdsRows(value);
    } else {
      const root = stack[1]?.value;
      // An ordinary row may have a member named features too.
      if (!this.isArray && !isFeature(value) && !isFeatureCollection(root)) return;
      if (!Array.isArray(parent)) this.refuseWrapper();
      this.rows.checkCrs(root);
      parent.pop();
      this.hasInnerRows = true;
    }
    if (stack.length === 0 || this.isArray || isFeature(value)) this.rows.add(value, this.characters);
    else this.rows.endRow('is no GeoJSON feature, which has "type": "Feature"', this.characters);
    this.characters = 0;
    if (this.rows.isFull) this.blocks.push(this.rows.take());
  }

  private refuseWrapper(): never {
    return fail(
      "bad_input",
      `${this.source} is not a table: it must be an array of objects, an object on each line, or GeoJSON. ` +
        `In pandas write it with orient="records"; jq '.data' takes an array out of an object`,
    );
  }

  private parsing(step: () => void): void {
    try {
      step();
    } catch (error) {
      if (error instanceof ArrayViewError) throw error;
      // The rest of the message is about the parser's state, and a position in a line that it saw only part of.
      const why = messageOf(error)
        .replace(/ (at (chunk )?position|in state|\(state) ?.*/s, "")
        .replace(/[A-Z_]{4,} \((.*)\)/s, "$1");
      fail("bad_input", `${this.source}, line ${this.line}: this is not valid JSON: ${why.slice(0, 200)}`);
    }
  }
}
