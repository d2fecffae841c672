import { fail } from "../../shared/base/errors.ts";
import { foldName } from "../../shared/data/schema.ts";
import { listed } from "../../shared/data/values/display.ts";
import { type ReadOptions, sourceOf } from "../common/format.ts";
import { notify, quoted } from "./options.ts";

/** Picks one of a file's tables as they go by, and accounts for the others at the end. */
export class TableChoice {
  private readonly labels: string[] = [];
  private chosen?: string;

  constructor(private readonly options: ReadOptions) {}

  /** Whether to read this table. True at most once. */
  takes(number: number, name: string | undefined): boolean {
    const label = name ? `${number} (${quoted(name)})` : String(number);
    this.labels.push(label);
    const { table } = this.options;
    const fits = table === undefined || table === String(number) || foldName(table) === foldName(name ?? "");
    if (!fits || this.chosen !== undefined) return false;
    this.chosen = label;
    return true;
  }

  get isEmpty(): boolean {
    return this.labels.length === 0;
  }

  finish(): void {
    const { options, labels, chosen } = this;
    if (chosen === undefined)
      fail("bad_input", `${sourceOf(options)} has no table ${options.table}; its tables are ${listed(labels)}`);
    if (labels.length > 1 && options.table === undefined)
      notify(options, `of the tables ${listed(labels)}, only ${chosen} was read; choose another with --table`);
  }
}
