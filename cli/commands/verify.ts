import type { Verification } from "../../shared/wire/protocol/api.ts";
import type { Target } from "../options.ts";
import { withExistingSession } from "../target.ts";
import { counted, formatTable, note, print } from "../terminal.ts";

export function verify(view: string | undefined, target: Target): Promise<void> {
  return withExistingSession(target, async (session) => {
    const results = await session.verify(view);
    if (results.length === 0) note("there are no views to verify");
    for (const result of results) printVerification(result);
  });
}

/** Also sets the exit status to 1 if the view is wrong. */
export function printVerification({ view, version, rows, differences, columns, samples }: Verification): void {
  if (differences === 0) {
    print(`${view}: ok, ${counted(rows, "row")} equal to a recomputation at version ${version}`);
    return;
  }
  process.exitCode = 1;
  print(`${view}: differs from a recomputation at version ${version} in ${counted(differences, "row")}, such as:`);
  const cells = samples.map(({ only, row }) => [only, ...row]);
  print(formatTable(["only in", ...columns.map(({ name }) => name)], cells));
}
