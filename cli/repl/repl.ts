import type { Session } from "../../client/session.ts";
import { asArrayViewError, fail } from "../../shared/base/errors.ts";
import { Queue } from "../../shared/base/runtime/queue.ts";
import { quoteName } from "../../shared/data/sql-names.ts";
import type { Presentation } from "../sql/formats.ts";
import { toStdout } from "../sql/output.ts";
import { runScript } from "../sql/run-script.ts";
import { counted, duration, note, printError } from "../terminal.ts";
import { Completion } from "./completion.ts";
import { Editor } from "./editor.ts";

const FIRST_ROWS = 100;

const HELP = `A statement may take several lines, and ends with a semicolon:
  CREATE ARRAY stars <id:int64, mag:double> [ra:double=0,360; dec:double=-90,90] KEY (id);
  INSERT INTO stars (id, ra, dec, mag) VALUES (1, 10.68, 41.27, 3.4);
  SELECT * FROM stars WHERE mag < 6;

  \\d         list the arrays and views     Tab       complete a keyword or a name
  \\d NAME    list the columns of one       Up, Down  go through earlier statements
  \\rows N    show N rows of a result       Ctrl-C    cancel the statement, or drop the line
  \\q         leave                         Ctrl-D    leave

To save a whole result: arrayview sql "SELECT …" -o result.parquet`;

/** Runs what is typed, in order, until the input ends or `stop` comes. */
export function repl(session: Session, how: Presentation, stop: AbortSignal): Promise<void> {
  note("End each statement with a semicolon. \\? gives help, and Ctrl-D leaves.");
  return new Promise((resolve) => new Repl(session, how, stop, resolve));
}

class Repl {
  private readonly completion: Completion;
  private readonly editor: Editor;
  private readonly queue = new Queue();
  /** Cancels the statement that runs, and those that were typed or pasted behind it. */
  private entered = new AbortController();
  private mostRows = FIRST_ROWS;

  constructor(
    private readonly session: Session,
    private readonly how: Presentation,
    stop: AbortSignal,
    onEnd: () => void,
  ) {
    this.completion = new Completion(session);
    this.editor = new Editor(this.completion, {
      onEntry: (entry) => this.enqueue(entry),
      onInterrupt: () => {
        this.entered.abort();
        this.entered = new AbortController();
        this.enqueue("");
      },
      onEnd: () => this.queue.run(async () => onEnd()),
    });
    stop.addEventListener("abort", () => this.leave());
    if (stop.aborted) this.leave();
    this.editor.prompt();
  }

  private leave(): void {
    this.entered.abort();
    this.editor.close();
  }

  private enqueue(entry: string): void {
    const { signal } = this.entered;
    const run = async (): Promise<void> => {
      if (entry === "" || signal.aborted) return;
      try {
        await (entry.endsWith(";") ? this.run(entry, signal) : this.obey(entry, signal));
      } catch (error) {
        if (signal.aborted) note("cancelled");
        else printError(asArrayViewError(error));
      }
    };
    this.queue.run(run).then(() => this.queue.length === 0 && this.editor.prompt());
  }

  private async run(sql: string, signal: AbortSignal): Promise<void> {
    const { session, how, mostRows } = this;
    const startMs = performance.now();
    await runScript(session, sql, { ...how, mostRows }, toStdout, signal).finally(() => this.completion.forget());
    // A table comes with its time.
    if (how.format !== "table") note(`(${duration(performance.now() - startMs)})`);
  }

  private async obey(command: string, signal: AbortSignal): Promise<void> {
    const [word] = command.split(/\s/);
    const argument = command.slice(word.length).trim();
    switch (word.toLowerCase()) {
      case "\\?":
      case "\\h":
      case "help":
        return note(HELP);
      case "\\q":
      case "quit":
      case "exit":
        return this.leave();
      case "\\d":
        if (argument !== "") return this.run(`DESCRIBE ${asName(argument)}`, signal);
        await this.run("SHOW ARRAYS", signal);
        return this.run("SHOW VIEWS", signal);
      case "\\rows":
        if (!/^[1-9]\d*$/.test(argument)) fail("bad_input", "\\rows takes a whole number from 1 up, as in \\rows 500");
        this.mostRows = Number(argument);
        return note(`a result now shows up to ${counted(this.mostRows, "row")}`);
      default:
        return fail("bad_input", `there is no command ${word}; \\? lists them`);
    }
  }
}

function asName(text: string): string {
  return /^("([^"]|"")+"|sys\.\w+)$/i.test(text) ? text : quoteName(text);
}
