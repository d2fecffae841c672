import { fail } from "../../../shared/base/errors.ts";
import type { BatchMode, BatchResult } from "../../../shared/wire/protocol/api.ts";
import { OP_COLUMN } from "../../../shared/wire/protocol/batches.ts";
import type { SourcePosition } from "../../../shared/wire/protocol/sources.ts";
import { type ArrayEntry, settingsOf } from "../../catalog/index.ts";
import {
  type Caller,
  type Context,
  cancellableReader,
  type Database,
  type OpenRequest,
  type Reader,
  requestedReader,
  type Transaction,
} from "../../storage/index.ts";
import { Assignments } from "../convert/assignments.ts";
import { Ingest, type Reading } from "../convert/ingest.ts";
import { latestOf, schemaForBatch } from "../types/schemas.ts";
import { Attempt } from "./batch.ts";
import type { Ticket } from "./intake.ts";
import { readAhead } from "./read-ahead.ts";
import { Replay } from "./replay.ts";

/** Aborting `signal` fails the batch with the signal's reason, unless the batch is already committing. */
export interface BatchOptions extends Caller, Omit<Reading, "assignments"> {
  readonly mode?: BatchMode;
  readonly id?: string;
  readonly from?: SourcePosition;
  /** Each is `column=expression`. */
  readonly set?: readonly string[];
  /** Set if its rows are known to take next to no memory, or to be in memory already. */
  readonly isTiny?: boolean;
}

const NOT_KEPT =
  "the array was altered, or a node was lost, while the batch arrived; nothing was changed, so send it again";

/** The rows that a client sends as one batch, through any number of attempts at applying them. It must be closed. */
export class Upload {
  private readonly source: Replay;
  /** The version at which it began. */
  private readonly version: number;
  private latest?: Attempt;

  constructor(
    private readonly database: Database,
    private readonly array: ArrayEntry,
    private readonly ticket: Ticket,
    private readonly options: BatchOptions,
    private readonly request: OpenRequest,
  ) {
    const { catalog } = database.context;
    const mayBeginAgain = catalog.viewsOn(array.id).length > 0 || settingsOf(catalog)["cluster.replicas"] > 1;
    this.source = new Replay(ticket.blocks, database.spool, mayBeginAgain);
    this.version = catalog.version;
  }

  get canBeginAgain(): boolean {
    return this.source.isWhole;
  }

  /** For a batch whose id the array knows. That needs no turn. */
  async answerAgain(sliceRows: number): Promise<BatchResult> {
    this.ticket.passOn();
    const { receipt } = await this.begin(sliceRows);
    return receipt.answerAgain(this.array).finally(() => this.database.confirmLead());
  }

  /** Waits for all the rows, so that no turn is held while their sender is slow. */
  async receive(sliceRows: number): Promise<Attempt> {
    const { database, request } = this;
    const attempt = await this.begin(sliceRows);
    const stageIn = (reader: Reader): Reader => {
      request.attach(reader.transaction);
      this.ticket.passOn();
      return cancellableReader(reader, request.signal);
    };
    try {
      const hasArrived = await attempt.arrive(() => database.read(stageIn, { names: [] }));
      if (!hasArrived) await this.source.keepRest(request.signal);
    } catch (error) {
      request.signal?.throwIfAborted();
      throw error;
    }
    attempt.receipt.arrived(database.context.clock.now());
    return attempt;
  }

  /** After a change of the array or the loss of a node, or for want of memory, it begins again in place of `received`. */
  async apply(received: Attempt, transaction: Transaction): Promise<BatchResult> {
    const { job, snapshot, context } = transaction;
    if (received.suits(latestOf(this.array, this.version, context.catalog))) return received.apply(transaction);
    if (!received.isSpent && !this.canBeginAgain) fail("unavailable", NOT_KEPT);
    return (await job.whileAlive(this.begin(snapshot.settings["batch.slice_rows"]))).apply(transaction);
  }

  close(): void {
    this.latest?.close();
    this.source.close();
    this.ticket.close();
  }

  private async begin(sliceRows: number): Promise<Attempt> {
    const { database, options, request } = this;
    const { mode = "insert", id, from } = options;
    const array = latestOf(this.array, this.version, database.context.catalog);
    const ingest = ingestFor(database.context, array, options);
    this.latest?.close();
    const slices = await readAhead(ingest.slices(this.source.read(), mode, sliceRows));
    const openReader = (): Reader => requestedReader(database, request);
    return (this.latest = new Attempt({
      array,
      mode,
      id,
      from,
      arrivalMs: request.startMs,
      slices,
      ingest,
      openReader,
    }));
  }
}

export function ingestFor(context: Context, array: ArrayEntry, options: BatchOptions): Ingest {
  const { mode, id, from, set = [] } = options;
  const schema = schemaForBatch(array, id, from);
  const assignments = set.length > 0 ? new Assignments(set, context, schema) : undefined;
  assignments?.checkUsed(mode === "changes" ? [OP_COLUMN] : []);
  return new Ingest({ ...array, schema }, { ...options, assignments });
}
