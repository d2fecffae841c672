import type { SourceBlock } from "../../shared/data/source.ts";
import type { Layout } from "./layout.ts";

/** A row that is too short still has a value in every column, so a little text can make very many. */
const BLOCK_VALUES = 2 ** 20;

/** Gathers rows of text cells, and hands them on as blocks. */
export class TextTable {
  private rows: (readonly string[])[] = [];
  private lines: number[] = [];
  private problems: string[] = [];
  private hasGiven = false;
  rowCount = 0;

  constructor(private readonly layout: Layout<readonly string[]>) {}

  add(line: number, cells: readonly string[]): void {
    const width = this.layout.columns.length;
    if (cells.length === width) this.push(line, cells);
    else this.addBad(line, `has ${cells.length} ${cells.length === 1 ? "field" : "fields"}, not ${width}`);
  }

  addBad(line: number, problem: string): void {
    this.problems[this.rows.length] = problem;
    this.push(line, []);
  }

  private push(line: number, cells: readonly string[]): void {
    this.rows.push(cells);
    this.lines.push(line);
    this.rowCount++;
  }

  /** The rows added since the last call. A table with no rows gives one empty block when it `isWhole`. */
  *take(isWhole: boolean): Generator<SourceBlock> {
    const { rows, lines, problems, layout } = this;
    [this.rows, this.lines, this.problems] = [[], [], []];
    const step = Math.ceil(BLOCK_VALUES / layout.columns.length);
    for (let from = 0; from < rows.length || (isWhole && !this.hasGiven); from += step) {
      const part = rows.slice(from, from + step);
      this.hasGiven = true;
      const facts = { lines: lines.slice(from, from + step), problems: problems.slice(from, from + step) };
      yield layout.block(part.length, (column) => part.map((cells) => cells[column] ?? ""), facts);
    }
  }
}
