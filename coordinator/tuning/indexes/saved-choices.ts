import { isDeepStrictEqual } from "node:util";
import { asArrayViewError } from "../../../shared/base/errors.ts";
import type { AutomaticIndex } from "../../catalog/index.ts";
import type { Database } from "../../storage/index.ts";

const RETRY_MS = 10_000;

/**
 * Copies the tuner's list of indexes to the catalog, for the next coordinator. The tuner does not wait for that, so a
 * crash may lose its last decision. No such commit makes a version.
 */
export class SavedChoices {
  /** Set while a commit is under way in the background. */
  saving?: Promise<void>;
  private retryAtMs = -Infinity;

  constructor(
    private readonly database: Database,
    private readonly chosen: () => readonly AutomaticIndex[],
  ) {}

  private get isCurrent(): boolean {
    return isDeepStrictEqual(this.chosen(), this.database.context.catalog.automaticIndexes);
  }

  async save(): Promise<void> {
    await this.saving;
    if (this.isCurrent) return;
    await this.database.write(
      async ({ writes }) => writes.record({ kind: "automaticIndexes", indexes: this.chosen() }),
      [],
    );
  }

  saveInBackground(): void {
    const { members, context } = this.database;
    if (this.saving || !members.isWhole || context.clock.now() < this.retryAtMs || this.isCurrent) return;
    this.saving = this.save()
      .catch((error) => {
        this.retryAtMs = context.clock.now() + RETRY_MS;
        if (!members.isStopped)
          context.log.warn(`the list of automatic indexes could not be stored: ${asArrayViewError(error).message}`);
      })
      .finally(() => (this.saving = undefined));
  }
}
