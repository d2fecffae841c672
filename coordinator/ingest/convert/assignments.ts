import type { TypedColumn } from "../../../formats/common/exact-values.ts";
import { entryOf } from "../../../shared/base/collections.ts";
import { fail } from "../../../shared/base/errors.ts";
import { Pace } from "../../../shared/compute/plan/pace.ts";
import { constantColumn } from "../../../shared/data/columns/column.ts";
import { sliceRows } from "../../../shared/data/columns/table.ts";
import { type ArraySchema, fieldsOf, foldName, indexOfName, isGuessed } from "../../../shared/data/schema.ts";
import { RESERVED_PREFIX, type SourceBlock, type SourceField } from "../../../shared/data/source.ts";
import type { DataType, Field } from "../../../shared/data/types.ts";
import { AngleReader } from "../../../shared/data/values/angles.ts";
import type { Spelling } from "../../../shared/data/values/spelling.ts";
import { type AssignmentOutline, FILE_COLUMN, learnFromBlock } from "../../../shared/wire/protocol/batches.ts";
import { suggestion } from "../../catalog/index.ts";
import { Assignment, aboutAssignment, type Name } from "../../sql/index.ts";
import type { Context } from "../../storage/index.ts";
import { ColumnComputer } from "./compute-column.ts";
import type { Blame, Fault } from "./rejects.ts";

/** Rows that fail are found by halving, so a batch that is to end at its first must not be evaluated all at once. */
const ROWS_PER_EVALUATION = 8192;

/** A row for which the column `name` could not be computed. */
export interface Failure {
  readonly name: string;
  readonly row: number;
  readonly fault: Fault;
}

export interface AssignedBlock {
  readonly block: SourceBlock;
  readonly failures: readonly Failure[];
}

/** The `--set` options of one batch. */
export class Assignments {
  readonly outlines: readonly AssignmentOutline[];
  private readonly targets: readonly Field[];
  private readonly all: readonly Assignment[];
  /** By assignment, and the types that the file gives to its inputs. */
  private readonly computers = new Map<string, ColumnComputer>();

  /** `schema` is the array's, if there is an array yet. */
  constructor(
    texts: readonly string[],
    private readonly context: Pick<Context, "catalog" | "clock" | "rota">,
    private readonly schema?: ArraySchema,
  ) {
    this.targets = schema ? fieldsOf(schema) : [];
    this.all = texts.map((text) => aboutAssignment(() => new Assignment(text, context.catalog)));
    this.outlines = this.all.map((each) => aboutAssignment(() => each.outline(this.targetOf)));
    const repeated = this.all.find(({ name }, i) => indexOfName(this.all, name) < i);
    if (repeated) fail("bad_input", `--set: the column ${repeated.name} is set twice`);
  }

  /** Fails if a column is set that nothing uses: most likely a slip, which would leave the intended one NULL. */
  checkUsed(others: readonly string[]): void {
    const names = [...this.targets.map(({ name }) => name), ...others];
    for (const [i, { name }] of this.outlines.entries()) {
      const used = [...names, ...this.outlines.slice(i + 1).flatMap(({ reads }) => reads)];
      if (!used.some((each) => foldName(each) === foldName(name)))
        fail("bad_input", `--set: the array has no column ${name}${suggestion(name, names)}`);
    }
  }

  /**
   * Yields the block a few thousand rows at a time, with the columns that are set. It leaves out the source's columns
   * that those replace, or that only an assignment reads.
   */
  async *apply(given: SourceBlock, spelling: Spelling, notices: Set<string>): AsyncGenerator<AssignedBlock> {
    // Setting b leaves the file's B alone, if the file has both.
    const isSet = (name: string): boolean => {
      const set = this.all[indexOfName(this.all, name)]?.name;
      return set !== undefined && (set === name || !given.fields.some((field) => field.name === set));
    };
    const read = new Set(this.outlines.flatMap(({ reads }) => reads.map(foldName)));
    const isWanted = (name: string): boolean => !read.has(foldName(name)) || this.targetOf(name) !== undefined;
    const kept = [...given.fields.entries()].filter(([, { name }]) => !isSet(name) && isWanted(name));
    const unreadable = given.unreadable?.filter(({ name }) => !isSet(name));
    for (let from = 0; from === 0 || from < given.table.length; from += ROWS_PER_EVALUATION) {
      const table = sliceRows(given.table, from, from + ROWS_PER_EVALUATION);
      const failures: Failure[] = [];
      const results: (TypedColumn & SourceField)[] = [];
      for (const assignment of this.all) {
        const { name } = assignment;
        const blame: Blame = (row, fault) => failures.push({ name, row, fault });
        const inputs = assignment.mentions.map((mention) => {
          const found = aboutAssignment(() => find(assignment, mention, { ...given, table }, results), given.file);
          return { ...found, name: mention.text, angles: new AngleReader([mention.text], notices, found.unit) };
        });
        const types = inputs.map(({ type }) => type);
        const { column, type } = assignment.isRename
          ? inputs[0]
          : await this.context.rota.run(
              this.computerFor(assignment, types, given.file).compute(inputs, table.length, spelling, blame),
            );
        results.push({ name, column, type, unit: assignment.isRename ? inputs[0].unit : undefined });
      }
      const shown = results.filter(({ name }) => this.targets.length === 0 || isWanted(name));
      const fields = [...kept.map(([, field]) => field), ...shown.map(({ column, ...field }) => field)];
      const columns = [...kept.map(([i]) => table.columns[i]), ...shown.map(({ column }) => column)];
      yield { block: { ...given, fields, table: { columns, length: table.length }, unreadable }, failures };
    }
  }

  /**
   * Just the columns that are set, for a client that must see them before it sends a batch. A row that fails is NULL.
   */
  async *preview(blocks: AsyncIterable<SourceBlock>, givenSpelling: Spelling): AsyncGenerator<SourceBlock> {
    let spelling = givenSpelling;
    for await (const given of blocks) {
      spelling = learnFromBlock(given.spelling ?? spelling, given, [], this.outlines);
      for await (const { block } of this.apply(given, spelling, new Set())) {
        const first = block.fields.length - this.all.length;
        const columns = block.table.columns.slice(first);
        yield { fields: block.fields.slice(first), table: { ...block.table, columns } };
      }
    }
  }

  /** What the file calls a column of the array. */
  sourceNameOf(name: string): string {
    const outline = this.outlines[indexOfName(this.outlines, name)];
    return outline?.isRename ? outline.reads[0] : name;
  }

  private readonly targetOf = (name: string): DataType | undefined =>
    this.targets[indexOfName(this.targets, name)]?.type;

  private computerFor(assignment: Assignment, types: readonly DataType[], file?: string): ColumnComputer {
    return entryOf(this.computers, `${types} ${assignment.name}`, () => {
      const usual = aboutAssignment(() => assignment.usualTyping(types, this.targetOf), file);
      const isTargetGuessed = this.schema && isGuessed(this.schema, indexOfName(this.targets, assignment.name));
      const pace = new Pace(undefined, this.context.clock);
      return new ColumnComputer(assignment, usual, this.targetOf(assignment.name), pace, isTargetGuessed);
    });
  }
}

/** A name is the file's column if there is one, so that two can be swapped, and else one that was set earlier. */
function find(
  assignment: Assignment,
  mention: Name,
  { fields, table, file, unreadable = [] }: SourceBlock,
  earlier: readonly (TypedColumn & SourceField)[],
): TypedColumn & Pick<SourceField, "unit"> {
  const name = mention.text;
  const alike = [...fields.keys()].filter((i) => foldName(fields[i].name) === foldName(name));
  // Catalogues do have both B and b.
  const places = alike.length > 1 ? alike.filter((i) => fields[i].name === name) : alike;
  if (places.length === 1) return { ...fields[places[0]], column: table.columns[places[0]] };
  if (alike.length > 1) assignment.refuse(mention, `the column ${name} comes twice`);
  const foreign = unreadable[indexOfName(unreadable, name)];
  if (foreign) assignment.refuse(mention, `the column ${name} has the type ${foreign.type}, which cannot be read`);
  if (foldName(name) === FILE_COLUMN)
    return { column: constantColumn("string", table.length, file?.split("/").at(-1) ?? null), type: "string" };
  const names = fields.map((field) => field.name).filter((each) => !each.startsWith(RESERVED_PREFIX));
  const advice = (): string => suggestion(name, names) || `; there are ${names.slice(0, 30).join(", ")}`;
  return earlier[indexOfName(earlier, name)] ?? assignment.refuse(mention, `there is no column ${name}${advice()}`);
}
