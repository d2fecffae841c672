import { keepLatest } from "../../../shared/base/collections.ts";
import { cut } from "../../../shared/base/cut.ts";
import { ArrayViewError, asArrayViewError } from "../../../shared/base/errors.ts";
import type { Table } from "../../../shared/data/columns/table.ts";
import { Interruption } from "../../cluster/index.ts";
import type { Answer } from "../../storage/index.ts";

const LISTED = { statements: 10, characters: 200 };

/** Follows a script's statements, each of which commits on its own, so that a failure can say which have. */
export class Script {
  private done = 0;
  private commits = 0;
  private readonly latest: string[] = [];

  constructor(private readonly statementCount: number) {}

  /** Reads and drops the answer of a statement that is not the last. A query's rows are computed all the same, as they may fail. */
  async discard(answer: Answer): Promise<void> {
    for await (const _ of answer.tables);
    answer.close();
    this.done++;
    if (answer.message === undefined) return;
    this.commits++;
    keepLatest(this.latest, `\n  ${this.done}: ${cut(answer.message, LISTED.characters)}`, LISTED.statements);
  }

  /** Rethrows an error with an account of what has committed before it. */
  readonly addAccount = (error: unknown): never => {
    const { done, statementCount, commits, latest } = this;
    if (commits === 0) throw error;
    const { code, message } = asArrayViewError(error);
    const rest = done + 1 < statementCount ? ", and those after it were not run" : "";
    const which =
      commits > latest.length
        ? `${commits} ran before it, and what they changed has committed. The last were`
        : "These ran before it, and what they changed has committed";
    const account = `Statement ${done + 1} of ${statementCount} failed${rest}. ${which}:${latest.join("")}`;
    throw new ArrayViewError(code, `${message}\n${account}`, { cause: error });
  };

  /** The last statement's rows can fail too. An interrupted query has not failed yet, as it runs again. */
  accounted(answer: Answer): Answer {
    if (this.commits === 0) return answer;
    const { addAccount } = this;
    async function* tables(): AsyncGenerator<Table> {
      try {
        yield* answer.tables;
      } catch (error) {
        throw error instanceof Interruption ? error : addAccount(error);
      }
    }
    const { again } = answer;
    return { ...answer, tables: tables(), again: again && (async () => this.accounted(await again())) };
  }
}
