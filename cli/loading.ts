import { type Command, InvalidArgumentError, Option } from "commander";
import { BATCH_MODES } from "../shared/wire/protocol/api.ts";
import { durationMs, wholeNumber, withTarget } from "./options.ts";

export function addLoading(program: Command): void {
  withLoadOptions(program.command("load"))
    .description("apply files to an array as one atomic batch")
    .argument("<array>")
    .argument("<files...>", "CSV and the like, Parquet, Arrow, JSON, FITS, VOTable, ECSV or IPAC; a folder; - is stdin")
    .option("--batch-id <id>", "a batch sent again under the same id changes nothing")
    .action(async (array, files, options) => (await import("./commands/load.ts")).load(array, files, options));
  withLoadOptions(program.command("stream"))
    .description("cut a source into batches; run again, it carries on where it stopped")
    .argument("<array>")
    .argument("<source>", "a file, a folder, or - for stdin")
    .addOption(
      new Option("--batch-rows <count>", "rows in each batch (default: 10000)")
        .argParser(wholeNumber(1))
        .conflicts("batchBy"),
    )
    .addOption(
      new Option("--batch-wait <duration>", "commit a pipe's rows once they have waited this long (default: 1s)")
        .argParser(durationMs)
        .conflicts("batchBy"),
    )
    .option("--batch-by <column>", "cut wherever this column's value changes")
    .option("--batch-id <id>", "names this run; under a new name a source is loaded anew")
    .option("--follow", "keep watching the folder, and load each file that lands in it")
    .action(async (array, source, options) => (await import("./commands/load.ts")).stream(array, source, options));
}

function withLoadOptions(command: Command): Command {
  return withTarget(command)
    .addOption(new Option("--mode <mode>", "what the rows do").choices(BATCH_MODES).default("insert"))
    .addOption(new Option("--on-error <action>", "what a bad row does").choices(["abort", "skip"]).default("abort"))
    .option("--rejects <file>", "write the skipped rows' faults to a CSV file")
    .option("--columns <names>", "the columns of a file with no header, as a,b,c; _ skips one", names)
    .option(
      "--set <column=expression>",
      "rename or compute a column, in SQL; _file is the file's name (repeatable)",
      more,
    )
    .option("--null <text>", "a value that stands for NULL, such as -999 (repeatable)", more)
    .option("--create", "make the array from the files' columns, unless it exists")
    .option("--dims <names>", "with --create: the dimensions (default: a pair like ra,dec or x,y; else a table)", names)
    .option("--key <names>", "with --create: what identifies a row (default: nothing, so rows may repeat)", names)
    .hook("preAction", () => {
      const { create, dims, key } = command.opts();
      if (!create && (dims || key))
        command.error("error: --dims and --key describe a new array, so they need --create");
    })
    .option("--delimiter <character>", "the separator, if it cannot be told from the header; tab for a tab", delimiter)
    .option("--quote <character>", 'what encloses a field of text, or none (default: ", if the rows bear that out)')
    .option("--table <name>", "which table of a FITS file or VOTable, by name or number (default: the first)")
    .option("--encoding <name>", "the text's encoding, such as windows-1252 (default: utf-8)")
    .addOption(new Option("--decimal <mark>", "the decimal mark, if the numbers leave it open").choices([".", ","]))
    .addOption(
      new Option("--dates <order>", "how to read 01/02/2024, if the dates leave it open").choices([
        "day-first",
        "month-first",
      ]),
    );
}

function names(text: string): string[] {
  return text.split(",").map((name) => name.trim());
}

function more(text: string, earlier: readonly string[] = []): string[] {
  return [...earlier, text];
}

function delimiter(text: string): string {
  if (text === "tab" || text === "\\t") return "\t";
  if (text.length === 1 && !'"\r\n'.includes(text)) return text;
  throw new InvalidArgumentError("It must be one character, or tab.");
}
