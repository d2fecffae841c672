/**
 * Injects each fault into real clusters, trains the doctor's model on what they recorded, and tests it on runs held
 * out.
 */

import { readFile, writeFile } from "node:fs/promises";
import { Command } from "commander";
import { wholeNumber } from "../../cli/options.ts";
import { print } from "../../cli/terminal.ts";
import { percent } from "../../shared/data/values/amounts.ts";
import { inScratchFolder } from "../harness/cluster.ts";
import { inPercent, MACHINE, printFindings, target } from "../harness/report.ts";
import { accuracyOf, confusionOf, tryEachFold, tryFold, tryStrangers } from "./evaluate.ts";
import { type Case, record } from "./record.ts";
import { SCENES } from "./scenes.ts";
import { train } from "./train.ts";

const CASES_FILE = new URL("../../../bench/lab/cases.json", import.meta.url);
const MODEL_FILE = new URL("../../../coordinator/doctor/model/model.json", import.meta.url);
const LEAST_ACCURACY = 0.9;

export default new Command()
  .option("--recorded", "run nothing, and learn from the cases of the last time")
  .option("--keep <folder>", "keep each run's events there, and do not repeat a run that is there already")
  .option("--scenes <count>", "just the first so many workloads; testing needs at least four", wholeNumber(4))
  .action(lab);

async function lab(options: { recorded?: boolean; keep?: string; scenes?: number }): Promise<void> {
  const recordIn = (folder: string): Promise<Case[]> => record(folder, SCENES.slice(0, options.scenes));
  const cases: Case[] = options.recorded
    ? JSON.parse(await readFile(CASES_FILE, "utf8"))
    : await (options.keep ? recordIn(options.keep) : inScratchFolder(recordIn));
  await writeFile(CASES_FILE, `[\n${cases.map((each) => JSON.stringify(each)).join(",\n")}\n]\n`);
  await writeFile(MODEL_FILE, `${JSON.stringify(train(cases))}\n`);
  printAccuracy(cases);
}

function printAccuracy(cases: readonly Case[]): void {
  const [last, all, strangers] = [tryFold(cases, 3), tryEachFold(cases), tryStrangers(cases)];
  const rows = [...new Set(all.map(({ cause }) => cause))].map((cause) => [
    cause,
    confusionOf(all, cause, "withCode"),
    confusionOf(all, cause, "withoutCode"),
    confusionOf(strangers, cause, "withoutCode"),
  ]);
  const columns = ["cause", "right, and what else was said", "with codes withheld", "if left out of training"];
  printFindings({ title: MACHINE, columns, rows });
  const trials = { "the last quarter of the workloads": last, "each quarter in turn": all };
  for (const [title, guesses] of Object.entries(trials)) {
    const [withCode, withoutCode] = [accuracyOf(guesses, "withCode"), accuracyOf(guesses, "withoutCode")];
    const accuracy = `${inPercent(withCode)}% right, and ${inPercent(withoutCode)}% with codes withheld`;
    print(`${title}, ${guesses.length} runs: ${accuracy}`);
    target(withCode >= LEAST_ACCURACY, `under ${percent(LEAST_ACCURACY)} of the causes are named`);
  }
  const unknown = strangers.filter(({ withoutCode }) => withoutCode === "unknown").length / strangers.length;
  print(`causes that were left out: ${percent(unknown)} "unknown", with codes withheld`);
  target(unknown > 0.5, "a cause that was left out is mostly given a name");
}
