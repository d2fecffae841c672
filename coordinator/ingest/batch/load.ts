/**
 * A batch that arrives as rows: it is received whole before it asks for its turn, and can begin again if it is interrupted.
 */

import { fail } from "../../../shared/base/errors.ts";
import type { BatchResult } from "../../../shared/wire/protocol/api.ts";
import { inMegabytes, RAISE_MEMORY } from "../../../shared/wire/protocol/memory.ts";
import type { Reread, SourcePosition } from "../../../shared/wire/protocol/sources.ts";
import { settingsOf } from "../../catalog/index.ts";
import { type Database, type OpenRequest, requestedWrite, type Transaction, type Write } from "../../storage/index.ts";
import type { Blocks } from "../convert/ingest.ts";
import { isSmall } from "./commit-group.ts";
import { GroupCommitter } from "./group-committer.ts";
import { Intake } from "./intake.ts";
import { checksumOf } from "./source-places.ts";
import { type BatchOptions, ingestFor, Upload } from "./upload.ts";

/** Runs work again with smaller slices or a longer time-out, if it runs out of memory or time. */
export interface Retries {
  /** For the next batch to the array, if it is known to need smaller slices. */
  sliceRowsFor(array: number): number | undefined;
  guard(write: Write, request: OpenRequest, array: number, canBeginAgain?: () => boolean): Write;
}

export const NO_RETRIES: Retries = { sliceRowsFor: () => undefined, guard: (write) => write };

export class Loader {
  private readonly intake: Intake;
  private readonly groups: GroupCommitter;

  constructor(
    private readonly database: Database,
    private readonly retries: Retries,
  ) {
    this.intake = new Intake(database.context.memory.processBytes);
    this.groups = new GroupCommitter(database);
  }

  /** Applies the rows of `blocks` to an array as one batch, which is durable on return. */
  async load(name: string, blocks: Blocks, options: BatchOptions, request: OpenRequest): Promise<BatchResult> {
    const { database, retries } = this;
    const { catalog } = database.context;
    const array = catalog.writable(name);
    const ticket = this.intake.enter(array.id, request, blocks, options.isTiny);
    const upload = new Upload(database, array, ticket, options, request);
    const sliceRows = retries.sliceRowsFor(array.id) ?? settingsOf(catalog)["batch.slice_rows"];
    try {
      if (options.id !== undefined && array.batches.has(options.id)) return await upload.answerAgain(sliceRows);
      if (options.id !== undefined && !array.batches.isFull && database.context.memory.isCatalogFull)
        fail(
          "limit",
          `the catalog takes ${inMegabytes(catalog.bytes)}, and has no room for more batch ids; drop arrays, or ${RAISE_MEMORY}`,
        );
      const attempt = await database.persevere(() => upload.receive(sliceRows));
      const size = isSmall(attempt) ? "small" : "large";
      const write = retries.guard(
        requestedWrite(database, request, size),
        request,
        array.id,
        () => upload.canBeginAgain,
      );
      const alone = (transaction: Transaction): Promise<BatchResult> => upload.apply(attempt, transaction);
      return (await this.groups.join({ attempt, request, write, alone })) ?? (await write(alone));
    } finally {
      upload.close();
    }
  }

  /** Reads rows of a stream's source as its batches read them, and carries their checksum on. Nothing is stored. */
  async reread(name: string, blocks: Blocks, from: SourcePosition, options: BatchOptions = {}): Promise<Reread> {
    const { context } = this.database;
    const { catalog } = context;
    const ingest = ingestFor(context, catalog.writable(name), { ...options, from, onError: "skip" });
    const slices = ingest.slices(blocks, options.mode ?? "insert", settingsOf(catalog)["batch.slice_rows"]);
    const { checksum, rows } = await checksumOf(slices, from.checksum);
    const { count: rejected, first } = ingest.rejects;
    return { checksum, rows: rows - rejected, rejected, rejects: first, notices: [...ingest.notices] };
  }
}
