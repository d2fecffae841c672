/** Runs the command that the process was given. */
import { CommanderError } from "commander";
import { asArrayViewError } from "../shared/base/errors.ts";
import { printError, stdoutError } from "./print.ts";
import { createProgram } from "./program.ts";

// A reader that has had enough, such as `head`, is no failure.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code === "EPIPE") return;
  printError(stdoutError(error));
  process.exitCode = 1;
});

try {
  await createProgram().parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : 2;
  } else {
    printError(asArrayViewError(error));
    process.exitCode = 1;
  }
}
