/**
 * A batch that arrives as rows: it is received whole before it asks for its turn, and can begin again if it is interrupted.
 */

import { fail } from "../../../shared/base/errors.ts";
import type { BatchMode, BatchResult } from "../../../shared/wire/protocol/api.ts";
import { OP_COLUMN } from "../../../shared/wire/protocol/batches.ts";
import type { Reread, SourcePosition } from "../../../shared/wire/protocol/sources.ts";
import { type ArrayEntry, settingsOf } from "../../catalog/index.ts";
import {
  type Caller,
  cancellableReader,
  type Database,
  type OpenRequest,
  type Reader,
  requestedReader,
  requestedWrite,
  type Transaction,
  type Write,
} from "../../storage/index.ts";
import { Assignments } from "../convert/assignments.ts";
import { type Blocks, Ingest, type Reading } from "../convert/ingest.ts";
import { latestOf, schemaForBatch } from "../types/schemas.ts";
import { Attempt } from "./batch.ts";
import { Groups } from "./groups.ts";
import { Intake, type Ticket } from "./intake.ts";
import { readAhead } from "./read-ahead.ts";
import { Replay } from "./replay.ts";
import { checksumOf } from "./source-places.ts";

/** Aborting `signal` fails the batch with the signal's reason, unless the batch is already committing. */
export interface BatchOptions extends Caller, Omit<Reading, "assignments"> {
  readonly mode?: BatchMode;
  readonly id?: string;
  readonly from?: SourcePosition;
  /** Each is `column=expression`. */
  readonly set?: readonly string[];
}

/** Runs work again with smaller slices or a longer time-out, if it runs out of memory or time. */
export interface Retries {
  /** For the next batch to the array, if it is known to need smaller slices. */
  sliceRowsFor(array: number): number | undefined;
  guard(write: Write, request: OpenRequest, array: number, canBeginAgain?: () => boolean): Write;
}

export const NO_RETRIES: Retries = { sliceRowsFor: () => undefined, guard: (write) => write };

const NOT_KEPT =
  "a column changed its type, or a node was lost, while the batch arrived; nothing was changed, so send it again";

export class Loader {
  private readonly intake = new Intake();
  private readonly groups: Groups;

  constructor(
    private readonly database: Database,
    private readonly retries: Retries,
  ) {
    this.groups = new Groups(database);
  }

  /** Applies the rows of `blocks` to an array as one batch, which is durable on return. */
  async load(name: string, blocks: Blocks, options: BatchOptions, request: OpenRequest): Promise<BatchResult> {
    const { database, retries } = this;
    const { catalog } = database.context;
    const { mode = "insert", id, from } = options;
    const [array, version] = [catalog.writable(name), catalog.version];
    const hasViews = catalog.viewsOn(array.id).length > 0;
    const mayBeginAgain = hasViews || settingsOf(catalog)["cluster.replicas"] > 1;
    const ticket = this.intake.enter(array.id, request.receive(blocks));
    const source = new Replay(ticket.blocks, database.spool, mayBeginAgain);
    let attempt: Attempt | undefined;
    const begin = async (sliceRows: number): Promise<Attempt> => {
      const latest = latestOf(array, version, catalog);
      const ingest = this.ingestFor(latest, options);
      const slices = await readAhead(ingest.slices(source.read(), mode, sliceRows));
      const openReader = (): Reader => requestedReader(database, request);
      attempt?.close();
      return (attempt = new Attempt({
        array: latest,
        mode,
        id,
        from,
        arrivalMs: request.startMs,
        slices,
        ingest,
        openReader,
      }));
    };
    const sliceRows = retries.sliceRowsFor(array.id) ?? settingsOf(catalog)["batch.slice_rows"];
    try {
      if (id !== undefined && array.batches.has(id)) {
        ticket.passOn();
        return await (await begin(sliceRows)).receipt.answerAgain(array).finally(() => database.confirmLead());
      }
      const first = await database.persevere(async () => this.receive(await begin(sliceRows), source, ticket, request));
      await database.context.holds.giveWay(array.id);
      const alone = async (transaction: Transaction): Promise<BatchResult> => {
        if (first.suits(latestOf(array, version, catalog))) return first.apply(transaction);
        if (!first.isSpent && !source.isWhole) fail("unavailable", NOT_KEPT);
        // After a change of type or the loss of a node, or for want of memory, it begins again.
        const again = await transaction.job.whileAlive(begin(transaction.snapshot.settings["batch.slice_rows"]));
        return again.apply(transaction);
      };
      const write = retries.guard(requestedWrite(database, request), request, array.id, () => source.isWhole);
      return (await this.groups.join({ attempt: first, request, write, alone })) ?? (await write(alone));
    } finally {
      attempt?.close();
      source.close();
      ticket.close();
    }
  }

  /** Reads rows of a stream's source as its batches read them, and carries their checksum on. Nothing is stored. */
  async reread(name: string, blocks: Blocks, from: SourcePosition, options: BatchOptions = {}): Promise<Reread> {
    const { catalog } = this.database.context;
    const ingest = this.ingestFor(catalog.writable(name), { ...options, from, onError: "skip" });
    const slices = ingest.slices(blocks, options.mode ?? "insert", settingsOf(catalog)["batch.slice_rows"]);
    const { checksum, rows } = await checksumOf(slices, from.checksum);
    const { count: rejected, first } = ingest.rejects;
    return { checksum, rows: rows - rejected, rejected, rejects: first, notices: [...ingest.notices] };
  }

  /** Waits for all of a batch's rows, so that its sender cannot hold up anyone. */
  private async receive(attempt: Attempt, source: Replay, ticket: Ticket, request: OpenRequest): Promise<Attempt> {
    const { database } = this;
    const stageIn = (reader: Reader): Reader => {
      request.attach(reader.transaction);
      ticket.passOn();
      return cancellableReader(reader, request.signal);
    };
    try {
      if (!(await attempt.arrive(() => database.read(stageIn, { names: [] })))) await source.keepRest(request.signal);
    } catch (error) {
      request.signal?.throwIfAborted();
      throw error;
    }
    attempt.receipt.arrived(database.context.clock.now());
    return attempt;
  }

  private ingestFor(array: ArrayEntry, options: BatchOptions): Ingest {
    const { mode, id, from, set = [] } = options;
    const schema = schemaForBatch(array, id, from);
    const assignments = set.length > 0 ? new Assignments(set, this.database.context.catalog, schema) : undefined;
    assignments?.checkUsed(mode === "changes" ? [OP_COLUMN] : []);
    return new Ingest({ ...array, schema }, { ...options, assignments });
  }
}
