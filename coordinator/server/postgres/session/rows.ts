import { fail } from "../../../../shared/base/errors.ts";
import { sliceRows, type Table } from "../../../../shared/data/columns/table.ts";
import type { Field } from "../../../../shared/data/types.ts";
import { readAhead } from "../../../ingest/index.ts";
import type { Answer } from "../../../storage/index.ts";
import type { Coordinator } from "../../coordinator.ts";
import { inPieces, STALL_MS } from "../../pieces.ts";
import { refuse } from "../errors.ts";

/** A client that has been told the types of a result would misread others. */
export function checkSameTypes(told: readonly Field[], fields: readonly Field[]): void {
  const isSame = ({ type, postgresType }: Field, i: number): boolean =>
    type === told[i].type && postgresType === told[i].postgresType;
  if (fields.length !== told.length || !fields.every(isSame))
    refuse(
      "unsupported",
      "the types of the result have changed since they were described; prepare the statement again",
    );
}

/** A query's rows, which a client may take a few at a time. It must be closed. */
export class Rows {
  readonly fields: readonly Field[];
  private tables?: AsyncIterator<Table>;
  private rest?: Table;
  private stall?: NodeJS.Timeout;
  private hasStalled = false;
  /** Stays set if taking some rows has failed, as any that came next would not be the next. */
  private isTaking = false;

  constructor(
    private readonly coordinator: Coordinator,
    private answer: Answer,
  ) {
    this.fields = answer.fields;
    this.awaitClient();
  }

  async *take(most: number): AsyncGenerator<Table> {
    clearTimeout(this.stall);
    if (this.hasStalled) fail("unavailable", `the rows were not read for ${STALL_MS / 60_000} minutes, and are gone`);
    if (this.isTaking) refuse("failedCursor", "the cursor has failed, and gives no more rows; declare it again");
    this.isTaking = true;
    this.tables ??= await this.begin();
    for (let left = most; left > 0; ) {
      const table: Table | undefined = this.rest ?? (await this.tables.next()).value;
      if (!table) {
        this.isTaking = false;
        return this.close();
      }
      this.rest = table.length > left ? sliceRows(table, left, table.length) : undefined;
      yield sliceRows(table, 0, left);
      left -= table.length;
    }
    this.isTaking = false;
    this.awaitClient();
  }

  close(): void {
    clearTimeout(this.stall);
    this.answer.close();
  }

  /** Until the first rows are there, the query runs again if a node is lost. */
  private async begin(): Promise<AsyncIterator<Table>> {
    const tables = await this.coordinator.consume(this.answer, async (answer) => {
      checkSameTypes(this.fields, (this.answer = answer).fields);
      return readAhead(inPieces(answer.tables));
    });
    return tables[Symbol.asyncIterator]();
  }

  private awaitClient(): void {
    this.stall = setTimeout(() => {
      this.hasStalled = true;
      this.close();
    }, STALL_MS);
  }
}
