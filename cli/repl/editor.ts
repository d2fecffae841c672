import { createInterface, type Interface } from "node:readline/promises";
import type { Completion } from "./completion.ts";
import { HISTORY_ENTRIES, History } from "./history.ts";
import { splitStatements } from "./statements.ts";

const PROMPTS = { first: "arrayview> ", further: "       ... " };
/** The prompt's own commands, which run at the end of their line and need no semicolon. */
const COMMAND = /^(\\.*?|help|quit|exit);?$/i;

export interface Listener {
  /** A whole statement, or a command such as `\d stars`. Empty for a line that ended neither. */
  onEntry(entry: string): void;
  onInterrupt(): void;
  onEnd(): void;
}

/**
 * Turns keys into statements. It goes on reading while one runs, which keeps the terminal raw: Ctrl-C is then a key,
 * and not a signal that the processes of a cluster that we started would get too.
 */
export class Editor {
  private readonly screen = process.stderr.isTTY ? process.stderr : process.stdout;
  private readonly history = new History();
  private readonly lines: Interface;
  /** The lines so far of a statement that has not ended. */
  private pending = "";
  /**
   * Readline's list for the arrow keys. Readline adds single lines, which `remember` replaces with whole statements.
   */
  private recalled: string[] = [];
  private isDiscarding = false;
  private isClosed = false;

  constructor(
    completion: Completion,
    private readonly listener: Listener,
  ) {
    this.lines = createInterface({
      input: process.stdin,
      output: this.screen,
      terminal: true,
      history: [...this.history.entries],
      historySize: HISTORY_ENTRIES,
      completer: (before) => completion.complete(this.pending + before, this.lines.line.slice(before.length)),
    });
    this.lines.on("history", (list) => (this.recalled = list));
    this.lines.on("line", (line) => this.take(line));
    this.lines.on("SIGINT", () => this.interrupt());
    // After Ctrl-Z the input stays paused.
    this.lines.on("SIGCONT", () => this.lines.prompt(true));
    this.lines.on("close", () => {
      this.isClosed = true;
      if (this.lines.getPrompt() !== "") this.screen.write("\n");
      listener.onEnd();
    });
  }

  prompt(): void {
    if (this.isClosed) return;
    this.lines.setPrompt(this.pending === "" ? PROMPTS.first : PROMPTS.further);
    this.lines.prompt(true);
  }

  close(): void {
    this.lines.close();
  }

  private take(line: string): void {
    this.lines.setPrompt("");
    if (this.isDiscarding) return;
    const command = this.pending === "" ? COMMAND.exec(line.trim())?.[1] : undefined;
    const { statements, rest } = command
      ? { statements: [command], rest: "" }
      : splitStatements(`${this.pending}${line}\n`);
    this.pending = rest;
    if (statements.length === 0) this.listener.onEntry("");
    else this.remember(statements);
    for (const statement of statements) this.listener.onEntry(statement);
  }

  /** As in a shell, the line stays on the screen, and is not run. */
  private interrupt(): void {
    this.lines.write(null, { ctrl: true, name: "e" });
    this.screen.write("^C");
    this.isDiscarding = true;
    this.lines.write(null, { name: "return" });
    this.isDiscarding = false;
    this.remember([this.pending]);
    this.pending = "";
    this.listener.onInterrupt();
  }

  private remember(statements: readonly string[]): void {
    for (const statement of statements) this.history.add(statement);
    this.recalled.splice(0, Infinity, ...this.history.entries);
  }
}
