/** Runs each fault in each scene, and distils what was recorded into cases. */

import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { note } from "../../cli/print.ts";
import type { RequestRecord } from "../../coordinator/doctor/events.ts";
import { endOf, type Facts } from "../../coordinator/doctor/facts.ts";
import { type Observation, observe } from "../../coordinator/doctor/model/observe.ts";
import { PostMortem } from "../../coordinator/doctor/post-mortem/post-mortem.ts";
import { largestOf, upTo } from "../../shared/base/collections.ts";
import { must } from "../../shared/base/errors.ts";
import { rounded } from "../harness/report.ts";
import { FAULTS } from "./faults.ts";
import { type Fault, Run, SINCE_FILE } from "./run.ts";
import { SCENES, type Scene } from "./scenes.ts";

/**
 * Runs mostly wait, so several go at once. They disturb each other, which gives the noise that a real cluster has too.
 */
const AT_ONCE = 4;
/** A request that has been running for this long counts as hanging. */
const HANGING_MS = 2000;

/** What the doctor had to go by in one run, and what was really wrong. */
export interface Case extends Observation {
  readonly scene: string;
  readonly cause: string;
  /** The code of the request's error, if it failed. */
  readonly code?: string;
}

/** Records each fault in each scene into `folder`. A run that is there already is not repeated. */
export async function record(folder: string, scenes: readonly Scene[]): Promise<Case[]> {
  const runs = scenes.flatMap((scene) =>
    FAULTS.map((fault) => ({ scene, fault, into: join(folder, `${fault.cause}.${scene.array}`) })),
  );
  const waiting = runs.filter(({ into }) => !existsSync(join(into, SINCE_FILE)));
  const work = async (): Promise<void> => {
    for (let next = waiting.shift(); next; next = waiting.shift()) {
      note(`${next.fault.cause} in ${next.scene.array}; ${waiting.length} to go`);
      await perform(next.scene, next.fault, next.into);
    }
  };
  await Promise.all(upTo(AT_ONCE).map(work));
  const cases: Case[] = [];
  for (const { scene, fault, into } of runs) cases.push(await distil(scene, fault, into));
  return cases;
}

function perform(scene: Scene, fault: Fault, into: string): Promise<void> {
  const variant = SCENES.indexOf(scene);
  return Run.of(fault, scene, variant, 1000 * variant + FAULTS.indexOf(fault), (run) => run.perform(fault, into));
}

async function distil(scene: Scene, fault: Fault, folder: string): Promise<Case> {
  const { facts } = await PostMortem.of(folder);
  const sinceMs = Number(await readFile(join(folder, SINCE_FILE), "utf8"));
  const request = subjectIn(facts, fault, sinceMs, SCENES.indexOf(scene));
  const { error, lines, isSlow, signals } = observe(facts, must(request, `a request after the fault, in ${folder},`));
  return {
    ...{ scene: scene.array, cause: fault.cause, code: request?.state === "failed" ? request.error?.code : undefined },
    error: withoutFolder(error),
    lines: lines.map(withoutFolder),
    isSlow,
    signals: Object.fromEntries(
      Object.entries(signals).flatMap(([name, value]) => (value >= 0.005 ? [[name, rounded(value, 2)]] : [])),
    ),
  };
}

function withoutFolder(text: string): string {
  return text.replace(/\S*arrayview-bench-\w+/g, "/data");
}

/**
 * The request that a user would ask about: one that failed, or hangs, or else one of those that came late in the fault.
 */
function subjectIn(facts: Facts, fault: Fault, sinceMs: number, variant: number): RequestRecord | undefined {
  const { requests, dateMs } = facts;
  const after = requests.filter((request) => endOf(request) >= sinceMs);
  const failed = after.filter((request) => request.state === "failed" && endOf(request) <= dateMs - 500);
  const hanging = after.filter(({ state, ms }) => state === "running" && ms >= HANGING_MS);
  const batches = after.filter(({ profile }) => profile !== undefined).sort((a, b) => a.ms - b.ms);
  const late = batches.filter((batch) => batch.startDateMs >= sinceMs + 1500 && endOf(batch) <= dateMs - 500);
  const usual = fault.asksAboutSlowest ? largestOf(after, ({ ms }) => ms) : (late[late.length >> 1] ?? batches.at(-1));
  // A user may ask about the query that hogs the cluster, or about a request that it slows.
  const isOfVictim = hanging.at(-1)?.type === "query" && fault.cause === "rogue_query" && variant % 3 > 0;
  return failed[failed.length >> 1] ?? (isOfVictim ? usual : hanging.at(-(variant % 2))) ?? usual;
}
