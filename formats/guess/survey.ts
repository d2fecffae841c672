import { entryOf, groupBy } from "../../shared/base/collections.ts";
import { LIMITS } from "../../shared/base/limits.ts";
import { numberedName } from "../../shared/data/column-names.ts";
import { valueAt } from "../../shared/data/columns/column.ts";
import { withNulls } from "../../shared/data/null-texts.ts";
import { foldName, indexOfName } from "../../shared/data/schema.ts";
import { LINE_COLUMN, PROBLEM_COLUMN, RESERVED_PREFIX, type SourceBlock } from "../../shared/data/source.ts";
import type { Spelling } from "../../shared/data/values/spelling.ts";
import type { BatchMode } from "../../shared/wire/protocol/api.ts";
import { type AssignmentOutline, learnFromBlock, OP_COLUMN } from "../../shared/wire/protocol/batches.ts";
import { Evidence } from "./evidence.ts";
import { type SkippedColumn, unstorable } from "./skipped-columns.ts";

/** Those options of a load that bear on the array which it creates. */
export interface GuessOptions extends Spelling {
  readonly dims?: readonly string[];
  readonly key?: readonly string[];
  readonly mode?: BatchMode;
  readonly null?: readonly string[];
  readonly onNotice?: (notice: string) => void;
}

/** Gives the columns that the assignments compute for a block's rows, in consecutive blocks. */
type Compute = (block: SourceBlock, spelling: Spelling) => AsyncIterable<SourceBlock> | SourceBlock[];

/** Reads samples, and gathers what each column of a new array would have to hold. */
export class Survey {
  rows = 0;
  private readonly found = new Map<string, Evidence>();
  /** By folded name: the columns that no array can have, and why. */
  readonly skipped = new Map<string, SkippedColumn>();
  /** Why a file's geometry gave no position. */
  obstacle?: string;
  /** New names, such as `B_2`, for the files' columns that differ from an earlier one only in letter case. */
  private readonly numbered = new Map<string, string>();

  constructor(
    private readonly options: GuessOptions,
    private readonly assignments: readonly AssignmentOutline[] = [],
    private readonly compute: Compute = () => [],
  ) {}

  /** The new array's columns, in the order of the files, with the computed ones last. */
  get columns(): Evidence[] {
    return [...this.found].flatMap(([folded, evidence]) => (this.skipped.has(folded) ? [] : [evidence]));
  }

  /** Reads one file's blocks. */
  async read(blocks: AsyncIterable<SourceBlock>): Promise<void> {
    let spelling: Spelling = this.options;
    let rowsBefore = 0;
    for await (const given of blocks) {
      const block = withNulls(given, this.options.null);
      const { fields, table, file, typing = "none" } = block;
      const lines = table.columns[indexOfName(fields, LINE_COLUMN)];
      const problems = table.columns[indexOfName(fields, PROBLEM_COLUMN)];
      const ignored = problems && Uint8Array.from({ length: table.length }, (_, row) => +!problems.nulls?.[row]);
      const placeOf = (row: number): string =>
        `${file ? `${file}, ` : ""}${lines ? `line ${valueAt(lines, row)}` : `row ${rowsBefore + row + 1}`}`;
      const taken = this.take(block);
      for (const [name, i] of taken) {
        const sighting = { typing, ...fields[i], column: table.columns[i], ignored, placeOf };
        this.evidenceFor(name, fields[i].name).add(sighting);
      }

      if (this.assignments.some(({ name }) => !taken.has(name))) {
        spelling = learnFromBlock(spelling, block, [], this.assignments);
        let start = 0;
        for await (const computed of this.compute(block, spelling)) {
          const rows = { ignored: ignored?.subarray(start), placeOf: (row: number) => placeOf(start + row) };
          for (const [i, { name, type }] of computed.fields.entries()) {
            if (taken.has(name) || this.isOp(name)) continue;
            const column = computed.table.columns[i];
            this.evidenceFor(name).add({ column, type, typing: type === "string" ? "none" : "declared", ...rows });
          }
          start += computed.table.length;
        }
      }
      rowsBefore += table.length;
      this.rows += table.length;
    }
    const { columns, options } = this;
    const usesPoints = options.decimal ? options.decimal === "." : columns.some((column) => column.showsPoints);
    for (const column of columns) column.endFile(usesPoints);
  }

  /**
   * Picks the block's columns that are stored as they are. Maps each one's name in the array to its place in the block.
   */
  private take({ fields, file, unreadable = [] }: SourceBlock): Map<string, number> {
    const isSet = (name: string): boolean => indexOfName(this.assignments, name) >= 0;
    const skip = (name: string, why: string): unknown => isSet(name) || this.skipped.set(foldName(name), { name, why });
    const names = fields.map(({ name }) => name);
    const spellings = groupBy(names, foldName);
    for (const column of unreadable) {
      if (column.obstacle) this.obstacle ??= `${file}: ${column.obstacle}`;
      if (!spellings.has(foldName(column.name))) skip(column.name, unstorable(column).why);
    }
    const taken = new Map<string, number>();
    for (const [i, name] of names.entries()) {
      const alike = spellings.get(foldName(name)) ?? [];
      const isTwice = alike.length > 1;
      const renames = this.assignments.filter(
        ({ isRename, reads: [read] }) => isRename && (isTwice ? read === name : foldName(read) === foldName(name)),
      );
      for (const rename of renames) if (!this.isOp(rename.name)) taken.set(rename.name, i);
      if (renames.length > 0 || this.isOp(name) || name === "" || foldName(name).startsWith(RESERVED_PREFIX)) continue;
      const own = this.numbered.get(name) ?? (isTwice ? this.nameAmong(name, spellings) : name);
      if (isSet(own)) continue;
      if (alike.indexOf(name) !== alike.lastIndexOf(name)) skip(own, "another has its name");
      else if (own.length > LIMITS.nameLength) skip(own, `its name is longer than ${LIMITS.nameLength} characters`);
      else taken.set(own, i);
    }
    return taken;
  }

  /** Of the columns that differ only in letter case, the first that is not renamed keeps its name. */
  private nameAmong(name: string, spellings: ReadonlyMap<string, readonly string[]>): string {
    const folded = foldName(name);
    const isRenamed = (each: string): boolean =>
      this.assignments.some(({ isRename, reads }) => isRename && reads[0] === each);
    const rivals = (spellings.get(folded) ?? []).filter((each) => !isRenamed(each));
    const earlier = this.found.get(folded)?.name ?? this.assignments[indexOfName(this.assignments, name)]?.name;
    if (name === (rivals.find((each) => each === earlier) ?? rivals[0])) return name;
    const used = [...this.numbered.values(), ...this.assignments.map((each) => each.name)].map(foldName);
    const own = numberedName(name, (each) =>
      [spellings, this.found, new Set(used)].some((names) => names.has(foldName(each))),
    );
    this.numbered.set(name, own);
    this.options.onNotice?.(`the column ${name} is called ${own}, as another differs from it only in letter case`);
    return own;
  }

  private isOp(name: string): boolean {
    return this.options.mode === "changes" && foldName(name) === OP_COLUMN;
  }

  private evidenceFor(name: string, sourceName?: string): Evidence {
    return entryOf(this.found, foldName(name), () => new Evidence(name, sourceName));
  }
}
