import { isDeepStrictEqual } from "node:util";
import { ArrayViewError } from "../../../shared/base/errors.ts";
import { settingsOf } from "../../catalog/index.ts";
import { Timeout } from "../../cluster/index.ts";
import type { Database, OpenRequest, Transaction, Write } from "../../storage/index.ts";
import type { Action } from "../events.ts";
import { nextTry } from "./search.ts";
import { type Knowledge, SMALLER, Trial } from "./trial.ts";

/** Retries are limited so that work which can never fit is still refused soon. */
const MOST_RETRIES = 5;
/**
 * The limit when a slice changes too many values. A slice that only just fits takes minutes to store, and if pairs
 * multiply, the next slice fails anyway.
 */
const MOST_RETRIES_OF_EXPLOSION = 2;
/** A remedy expires, because the shortage may have come from other work that ran at the time. */
const REMEMBERED_MS = 7 * 86_400_000;

/**
 * Tries a batch or a step of a build again if it runs out of memory or time, and remembers for its array what it
 * needed.
 */
export class Remedies {
  constructor(
    private readonly database: Database,
    private readonly note: (action: Action) => void,
  ) {}

  /** The rows per slice for the next batch to the array, if it is known to need smaller slices than the setting. */
  sliceRowsFor(array: number): number | undefined {
    const { sliceRows } = this.knownOf(array);
    return sliceRows && nextTry(sliceRows, SMALLER);
  }

  /** Wraps `write` so that work which runs short of memory is tried again with smaller slices. */
  guard(write: Write, request: OpenRequest, array: number, canBeginAgain = (): boolean => true): Write {
    if (!settingsOf(this.database.context.catalog)["doctor.auto_fix"]) return write;
    return async (work) => {
      const trial = new Trial(this.knownOf(array), (action, outcome) =>
        this.note({ action, outcome, subject: request.asking.subject ?? "", request: request.id }),
      );
      for (let retries = 0; ; retries++) {
        try {
          return await write((transaction) => this.attempt(transaction, request, array, trial, work));
        } catch (error) {
          if (!(error instanceof ArrayViewError && error.shortage) || !canBeginAgain()) throw error;
          if (retries >= (error.shortage === "slice" ? MOST_RETRIES_OF_EXPLOSION : MOST_RETRIES)) throw error;
          const isAlone = [...this.database.requests.open].every(
            (other) => other === request || (other.asking.kind !== "query" && other.transaction?.job.ended !== false),
          );
          if (!trial.shrinkSlices(error, isAlone)) throw error;
        }
      }
    };
  }

  private async attempt<T>(
    transaction: Transaction,
    { asking }: OpenRequest,
    array: number,
    trial: Trial,
    work: (transaction: Transaction) => Promise<T>,
  ): Promise<T> {
    const { members, context } = this.database;
    trial.begin(transaction);
    const patience = { timeoutMs: trial.timeoutMs ?? 0, longestSilenceMs: 0 };
    members.patiences.add(patience);
    try {
      const result = await work(transaction);
      const learnt = trial.succeeded(patience.longestSilenceMs, asking.kind === "build");
      if (!isDeepStrictEqual(learnt, this.knownOf(array)) && context.catalog.arrays.has(array)) {
        const { circumstances } = this;
        const remedy = { kind: "remedy", dateMs: context.clock.dateMs(), circumstances, ...learnt } as const;
        const policy = learnt.sliceRows || learnt.timeoutMs ? remedy : null;
        transaction.writes.record({ kind: "policy", id: array, policy });
        transaction.writes.onCommit(() => trial.tell(learnt));
      }
      return result;
    } catch (error) {
      if (error instanceof Timeout) trial.lengthenTimeout(error.ms);
      throw error;
    } finally {
      members.patiences.delete(patience);
    }
  }

  private knownOf(array: number): Knowledge {
    const { catalog, clock } = this.database.context;
    const policy = settingsOf(catalog)["doctor.auto_fix"] ? catalog.policies.get(array) : undefined;
    const holds =
      policy?.kind === "remedy" &&
      policy.circumstances === this.circumstances &&
      clock.dateMs() - policy.dateMs < REMEMBERED_MS;
    return { sliceRows: holds ? policy.sliceRows : undefined, timeoutMs: holds ? policy.timeoutMs : undefined };
  }

  /** The settings and memory under which a remedy was learnt. It holds only while they stay the same. */
  private get circumstances(): string {
    const { catalog, cacheBytes } = this.database.context;
    const settings = settingsOf(catalog);
    const memory = Math.min(...catalog.nodes.map((id) => cacheBytes.get(id) ?? Infinity));
    return [settings["batch.slice_rows"], settings["cluster.timeout_seconds"], memory].join(" ");
  }
}
