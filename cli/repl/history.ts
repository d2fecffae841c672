import { appendFileSync, chmodSync, existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { messageOf } from "../../shared/base/errors.ts";
import { PRIVATE_FILE } from "../../shared/base/runtime/disk.ts";
import { note } from "../print.ts";
import { onOneLine } from "./statements.ts";

export const HISTORY_ENTRIES = 1000;

/**
 * What was entered at the prompt, in this run and earlier ones. Each entry is appended at once, so prompts can share
 * the file.
 */
export class History {
  /** The newest first. */
  entries: string[] = [];

  /** An empty path keeps no file. */
  constructor(private path = process.env.ARRAYVIEW_HISTORY ?? join(homedir(), ".arrayview_history")) {
    this.useFile(() => {
      if (!existsSync(path) || !statSync(path).isFile()) return;
      chmodSync(path, PRIVATE_FILE);
      const lines = readFileSync(path, "utf8").split("\n").filter(Boolean);
      const kept = lines.slice(-HISTORY_ENTRIES);
      this.entries = kept.toReversed();
      if (lines.length > 2 * HISTORY_ENTRIES) writeFileSync(path, `${kept.join("\n")}\n`);
    });
  }

  /** Stores a statement as one line, as the editor can recall no more. Only a line break within a string splits it. */
  add(statement: string): void {
    const lines = (statement.includes("\n") ? onOneLine(statement) : statement).split("\n").filter(Boolean);
    if (lines.length === 0 || (lines.length === 1 && lines[0] === this.entries[0])) return;
    this.entries = [...lines.toReversed(), ...this.entries].slice(0, HISTORY_ENTRIES);
    this.useFile(() => appendFileSync(this.path, `${lines.join("\n")}\n`, { mode: PRIVATE_FILE }));
  }

  private useFile(use: () => void): void {
    try {
      if (this.path !== "") use();
    } catch (error) {
      note(`notice: the history will not be kept in ${this.path}: ${messageOf(error)}`);
      this.path = "";
    }
  }
}
