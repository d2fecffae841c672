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

  constructor(private readonly length: number) {}

  /** For each statement but the last. */
  async discard(answer: Answer): Promise<void> {
    for await (const _ of answer.tables);
    answer.close();
    this.done++;
    if (answer.message === undefined) return;
    this.commits++;
    keepLatest(this.latest, `\n  ${this.done}: ${cut(answer.message, LISTED.characters)}`, LISTED.statements);
  }

  /** For `catch`. */
  readonly blame = (error: unknown): never => {
    const { done, length, commits, latest } = this;
    if (commits === 0) throw error;
    const { code, message } = asArrayViewError(error);
    const rest = done + 1 < length ? ", and those after it were not run" : "";
    const which =
      commits > latest.length ? `${commits} before it have committed, the last being` : "These have committed";
    const account = `Statement ${done + 1} of ${length} failed${rest}. ${which}:${latest.join("")}`;
    throw new ArrayViewError(code, `${message}\n${account}`, { cause: error });
  };

  /** The last statement's rows can fail too. An interrupted query has not failed yet, as it runs again. */
  withBlame(answer: Answer): Answer {
    if (this.commits === 0) return answer;
    const { blame } = this;
    async function* tables(): AsyncGenerator<Table> {
      try {
        yield* answer.tables;
      } catch (error) {
        throw error instanceof Interruption ? error : blame(error);
      }
    }
    const { again } = answer;
    return { ...answer, tables: tables(), again: again && (async () => this.withBlame(await again())) };
  }
}
