import { sumOf, upTo } from "../../../shared/base/collections.ts";
import { must } from "../../../shared/base/errors.ts";
import { fieldsOf, identityColumns } from "../../../shared/data/schema.ts";
import type { HeldChange } from "../../../shared/wire/protocol/messages.ts";
import type { ArrayEntry } from "../../catalog/index.ts";
import { rowsInStep } from "../../execution/index.ts";
import type { HistoryRecord, Transaction } from "../../storage/index.ts";
import { applyHeld, isReadByViews } from "../../views/index.ts";
import { ConflictingRows } from "./conflicting-rows.ts";
import { type Dealing, distribute } from "./distribute.ts";
import type { Forecast } from "./groups.ts";
import type { Staged } from "./staged.ts";

/** Takes the rows that a bulk load has staged into an array, its key directory, its history and its views. */
export class Storing {
  private readonly rank: number;
  /** So many of the array's rows make one step of a node's work. */
  private readonly stepRows: number;

  constructor(
    private readonly transaction: Transaction,
    private readonly array: ArrayEntry,
    private readonly staged: Staged,
    /** The job in which the nodes hold the staged rows. */
    private readonly stagedBy: number,
    private readonly history: HistoryRecord | undefined,
    private readonly reject: (conflicting: ConflictingRows) => void,
  ) {
    const { snapshot } = transaction;
    const stored = [...snapshot.chunksOf(array.id).all()].flatMap(({ runs }) => runs);
    // A delete says nothing of the size of the row that it removes.
    const storedRowBytes =
      sumOf(stored, ({ bytes }) => bytes) /
      Math.max(
        1,
        sumOf(stored, ({ rows }) => rows),
      );
    this.rank = array.schema.dimensions.length;
    this.stepRows = Math.ceil(rowsInStep(snapshot, array.id, Math.max(storedRowBytes, staged.bytes / staged.rows)));
  }

  /** Unless the rows are `played` against the stored ones, they are simply added. */
  async run(played: boolean): Promise<void> {
    const { array, staged } = this;
    const { schema, directory } = array;
    if (directory !== undefined) await this.removeFromArray(await this.intoDirectory(directory));
    const isUnique = schema.identity.kind !== "duplicates";
    const identity = played && directory === undefined ? { columns: identityColumns(schema), isUnique } : undefined;
    await this.intoArray({ identity, forecast: staged.forecastOfArray(this.rank), blocks: this.keptBlocks() });
  }

  /** Returns the removals of entries. */
  private async intoDirectory(id: number): Promise<HeldChange[]> {
    const { transaction, array, staged, stepRows } = this;
    const chunks = transaction.snapshot.chunksOf(id);
    const identity = { columns: upTo(1 + identityColumns(array.schema).length), isUnique: true };
    const [forecast, blocks] = [staged.forecastOfDirectory(this.rank), this.keptBlocks()];
    const dealing = { chunks, identity, forecast, blocks, changeRows: stepRows, copiesInserted: false };
    const changes = await this.deal({ into: "directory", ...dealing });
    await applyHeld(transaction, chunks, changes, Infinity);
    return changes.filter(({ run }) => run.tombstones > 0);
  }

  /** Removes the rows whose entries the directory has lost. Its homes have staged a delete for each. */
  private async removeFromArray(removals: readonly HeldChange[]): Promise<void> {
    const { schema } = this.array;
    const rows = sumOf(removals, ({ run }) => run.tombstones);
    if (rows === 0) return;
    const sample = schema.dimensions.map(() => new Float64Array(0));
    const forecast: Forecast = {
      rows,
      deletes: rows,
      rowBytes: 8 * fieldsOf(schema).length,
      sample,
      weight: 1,
      cellRows: [],
    };
    const blocks = removals.map(({ home, copy }) => ({
      node: home,
      request: () => ({ block: must(copy, "a block").run }),
    }));
    const identity = { columns: [...upTo(this.rank), ...identityColumns(schema)], isUnique: true };
    await this.intoArray({ identity, forecast, blocks });
  }

  private async intoArray(given: Pick<Dealing, "identity" | "forecast" | "blocks">): Promise<void> {
    const { transaction, array, history, stepRows } = this;
    const { snapshot, writes } = transaction;
    const chunks = snapshot.chunksOf(array.id);
    const sliceRows = Math.min(stepRows, snapshot.settings["batch.slice_rows"]);
    const changeRows = isReadByViews(snapshot, array.id) ? sliceRows : Infinity;
    const changes = await this.deal({
      into: "array",
      ...given,
      chunks,
      changeRows,
      copiesInserted: history?.runs !== undefined,
    });
    await applyHeld(transaction, chunks, changes, Math.min(stepRows, snapshot.roundRows));
    for (const { home, run, copy } of changes) {
      history?.count(run.rows, run.tombstones);
      if (copy && history?.runs) history.runs.push({ ...copy, home, sign: run.tombstones > 0 ? -1 : 1 });
      else if (copy) writes.garbage.runs.push(copy.run);
    }
  }

  private async deal(dealing: Omit<Dealing, "stagedBy">): Promise<HeldChange[]> {
    const conflicting = new ConflictingRows();
    const all: (readonly HeldChange[])[] = [];
    await distribute(
      this.transaction,
      this.array,
      { ...dealing, stagedBy: this.stagedBy },
      ({ changes, dropped, conflicts }) => {
        all.push(changes);
        for (const ordinals of dropped) this.staged.drop(ordinals);
        for (const each of conflicts) conflicting.add(each);
      },
    );
    this.reject(conflicting);
    return all.flat();
  }

  private keptBlocks(): Dealing["blocks"] {
    const { staged } = this;
    return staged.blocks.map((block) => ({
      node: block.node,
      request: () => ({ block: block.id, kept: staged.keptIn(block) }),
    }));
  }
}
