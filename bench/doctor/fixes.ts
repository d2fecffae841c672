/** Provokes causes in real clusters, follows each fix as the doctor words it, and sees the finding end. */

import { setTimeout as sleep } from "node:timers/promises";
import { note } from "../../cli/terminal.ts";
import type { Finding } from "../../shared/wire/protocol/doctor.ts";
import { type Findings, type Line, seconds, target } from "../harness/report.ts";
import { Run } from "../lab/run.ts";
import { SCENES } from "../lab/scenes.ts";
import { CURES, type Cure } from "./cures.ts";

/** A finding must last this long while nothing is done. */
const UNTREATED_MS = 12_000;
const PATIENCE_MS = { toName: 90_000, toEnd: 60_000, afterRestart: 330_000 };

export async function fixes({ causes }: { causes: readonly string[] }): Promise<Findings> {
  const wanted = CURES.filter(({ cause }) => causes.includes(cause));
  const follow = (cure: Cure): Promise<Line> => Run.of(cure, SCENES[0], 0, 1, (run) => provokeAndFollow(cure, run));
  // A restart is warned of for five minutes, which pass beside the other causes.
  const restarts = wanted.filter(isRestart).map(follow);
  const rows: Line[] = [];
  for (const cure of wanted) if (!isRestart(cure)) rows.push(await follow(cure));
  rows.push(...(await Promise.all(restarts)));
  return { title: "Seconds from a fault, and from its fix", columns: ["cause", "named in", "ended in"], rows };
}

function isRestart({ cause }: Cure): boolean {
  return cause.endsWith("_restarted");
}

async function provokeAndFollow(cure: Cure, run: Run): Promise<Line> {
  const { cause } = cure;
  await run.begin(cure);
  // Some faults go on for as long as the run does.
  void cure.inject?.(run);
  const named = await until(run, PATIENCE_MS.toName, (all) => all.some((each) => each.cause === cause));
  const finding = named.findings.find((each) => each.cause === cause);
  target(finding !== undefined, `${cause} is not named; the doctor says: ${inWords(named.findings)}`);
  if (!finding) return [cause, "never", ""];
  note(`${inWords([finding])}\n  ${finding.statement ?? finding.fix}`);

  await sleep(cure.lastsMs?.(run) ?? UNTREATED_MS);
  const lasts = (await run.session.sheet("findings")).some((each) => each.cause === cause);
  target(lasts, `${cause} has ended without its fix`);
  await cure.follow(run, finding);
  // A fault that has ended is still told of, as advice.
  const isLeft = (each: Finding): boolean =>
    each.severity !== "advice" || (each.cause === cause && finding.severity === "advice");
  const ended = await until(run, PATIENCE_MS[isRestart(cure) ? "afterRestart" : "toEnd"], (all) => !all.some(isLeft));
  target(ended.ms !== undefined, `after the fix of ${cause}, the doctor says: ${inWords(ended.findings)}`);
  return [cause, seconds(named.ms ?? 0), ended.ms === undefined ? "never" : seconds(ended.ms)];
}

/** Asks the doctor until its findings are as wanted, and says how long that took. Otherwise it gives the last ones. */
async function until(
  run: Run,
  mostMs: number,
  areWanted: (findings: Finding[]) => boolean,
): Promise<{ findings: Finding[]; ms?: number }> {
  let findings: Finding[] | undefined;
  for (const startMs = performance.now(); performance.now() - startMs < mostMs; await sleep(500)) {
    findings = await run.session.sheet("findings").catch(() => undefined);
    if (findings && areWanted(findings)) return { findings, ms: performance.now() - startMs };
  }
  return { findings: findings ?? [] };
}

function inWords(findings: readonly Finding[]): string {
  return findings.map(({ severity, cause, evidence }) => `${severity} ${cause}: ${evidence}`).join("; ") || "nothing";
}
