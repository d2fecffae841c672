import { SkippedColumns } from "../../formats/guess/skipped-columns.ts";
import { statementFor } from "../../formats/guess/statement.ts";
import { Survey } from "../../formats/guess/survey.ts";
import { fail, hasCode, messageOf } from "../../shared/base/errors.ts";
import { foldName } from "../../shared/data/schema.ts";
import { quoteName } from "../../shared/data/sql-names.ts";
import type { Field } from "../../shared/data/types.ts";
import { type AssignmentOutline, expectedNames } from "../../shared/wire/protocol/batches.ts";
import { computedColumns } from "../computed-columns.ts";
import { gathered } from "../numeric-blocks.ts";
import type { Session } from "../session.ts";
import type { FileLoadOptions, Sample } from "../sources.ts";
import { outlinesOf } from "./outlines.ts";

/** The array that a load fills: found, or with `create` made, and then dropped again if the load leaves it empty. */
export class Destination {
  readonly skipped: SkippedColumns;
  private isOurs = false;

  private constructor(
    readonly session: Session,
    readonly array: string,
    readonly assignments: readonly AssignmentOutline[],
    private readonly options: FileLoadOptions,
    /** Undefined while the array is yet to be made. */
    private known?: readonly Field[],
  ) {
    this.skipped = new SkippedColumns(options.onNotice);
  }

  static async find(session: Session, array: string, options: FileLoadOptions): Promise<Destination> {
    const { create, dims, key, mode } = options;
    if (!create && (dims || key)) fail("bad_input", "--dims and --key describe a new array, so they need --create");
    if (dims?.length === 0) fail("bad_input", "--dims needs at least one column");
    // A request that fails is shown to the cluster's owner as a fault, so a new array is not asked for.
    const isNew = create && !(await session.status()).arrays.some(({ name }) => foldName(name) === foldName(array));
    if (isNew && mode === "delete") fail("bad_input", `there is no array ${array} to delete from`);
    if (isNew && mode === "upsert" && !key?.length)
      fail("bad_input", "an upsert needs to know which rows are the same: give --create a --key");
    const fields = isNew ? undefined : await session.fieldsOf(array).catch(suggestCreate);
    const destination = new Destination(session, array, await session.outline(options.set), options, fields);
    if (create && fields) await destination.adopt();
    return destination;
  }

  get exists(): boolean {
    return this.known !== undefined;
  }

  get fields(): readonly Field[] {
    return this.known ?? fail("internal", `${this.array} has yet to be made`);
  }

  /** The names that the files' headers should have. */
  get expected(): string[] {
    return expectedNames(this.fields, this.assignments);
  }

  /** Makes the array, unless it exists. With `needsRows`, samples that have only headers make no array. */
  async make(samples: readonly Sample[], needsRows = false): Promise<void> {
    if (this.known) return;
    const { session, array, assignments, options } = this;
    const given = [...(options.dims ?? []), ...(options.key ?? [])].map((name) => ({ name }));
    const survey = new Survey(options, assignments, (block, spelling) =>
      computedColumns(session, block, assignments, options, spelling),
    );
    const expected = expectedNames(given, assignments);
    const outlines = needsRows ? undefined : await outlinesOf(samples, expected, assignments, options.dims);
    for (const sample of outlines ?? samples) await survey.read(gathered(sample.sample(expected)));
    if (needsRows && survey.rows === 0) return;
    const statement = statementFor(array, survey, assignments, options);
    this.skipped.add([...survey.skipped.values()]);
    options.signal?.throwIfAborted();
    try {
      await session.sql(statement.run);
      this.isOurs = true;
      options.onCreate?.(statement.shown);
    } catch (error) {
      // Another load has made it meanwhile.
      if (!hasCode(error, "conflict")) throw error;
      await this.adopt();
    }
    this.known = await session.fieldsOf(array);
  }

  /**
   * After a failed load, drops the array if this load made it and it has no rows. It never throws, so that the load's
   * own error is the one reported.
   */
  async dropIfUnused(): Promise<void> {
    if (!this.isOurs) return;
    const { session, array, options } = this;
    try {
      // Another load's batch may be on its way, and no read of the array would show it.
      const open = "SELECT 1 FROM sys.requests WHERE state = 'running' AND LOWER(subject) = LOWER($1)";
      if ((await session.sql(open, [array])).rows.length > 0) return;
      await session.sql(`DROP ARRAY ${quoteName(array)} IF EMPTY`);
      [this.isOurs, this.known] = [false, undefined];
      options.onNotice?.(`the new array ${array} was dropped again, as nothing was loaded`);
    } catch (error) {
      options.onNotice?.(`the new array ${array} was not dropped again: ${messageOf(error)}`);
    }
  }

  /**
   * Accepts an array that exists, so that a command can be run again. Fails if its dimensions or key are not those
   * asked for.
   */
  private async adopt(): Promise<void> {
    const { session, array, options } = this;
    const { rows } = await session.sql(`DESCRIBE ${quoteName(array)}`);
    const dims = rows.filter(([, , role]) => role === "dimension").map(([name]) => String(name));
    const key = rows.filter(([, , , isKey]) => isKey).map(([name]) => String(name));
    const differs = (asked: readonly string[] | undefined, found: readonly string[]): boolean =>
      asked !== undefined && `${asked.map(foldName).sort()}` !== `${found.map(foldName).sort()}`;
    if (differs(options.dims, dims) || differs(options.key, key)) {
      const identity = key.length > 0 ? `the key ${key.join(", ")}` : "no key";
      fail(
        "conflict",
        `${array} exists already, with ${dims.length > 0 ? `the dimensions ${dims.join(", ")}` : "no dimensions"} and ${identity}; drop it, or choose another name`,
      );
    }
    options.onNotice?.(`${array} exists already, so it is used as it is`);
  }
}

function suggestCreate(error: unknown): never {
  if (!hasCode(error, "not_found") || messageOf(error).endsWith("?")) throw error;
  return fail("not_found", `${messageOf(error)}; --create would make it`);
}
