/** How well a model does on workloads, and on causes, that it has not seen. */

import { judge } from "../../coordinator/doctor/diagnose.ts";
import { classify, HEALTHY, type Model } from "../../coordinator/doctor/model/classify.ts";
import { groupBy, upTo } from "../../shared/base/collections.ts";
import type { Case } from "./record.ts";
import { train } from "./train.ts";

const FOLDS = 4;

export interface Guess {
  readonly cause: string;
  /** The cause that the doctor names, knowing the error's code, and the one that the model names without it. */
  readonly withCode: string;
  readonly withoutCode: string;
}

type Way = "withCode" | "withoutCode";

/** Trains on three quarters of the workloads, and tries the rest. The last quarter is `fold` 3. */
export function tryFold(cases: readonly Case[], fold: number): Guess[] {
  const scenes = [...new Set(cases.map(({ scene }) => scene))];
  const isHeld = ({ scene }: Case): boolean => Math.floor((FOLDS * scenes.indexOf(scene)) / scenes.length) === fold;
  return guesses(cases.filter(isHeld), train(cases.filter((each) => !isHeld(each))));
}

export function tryEachFold(cases: readonly Case[]): Guess[] {
  return upTo(FOLDS).flatMap((fold) => tryFold(cases, fold));
}

/** Each cause in turn is left out of the training, and then tried. */
export function tryStrangers(cases: readonly Case[]): Guess[] {
  return [...groupBy(cases, ({ cause }) => cause)].flatMap(([cause, own]) =>
    cause === HEALTHY ? [] : guesses(own, train(cases.filter((each) => each.cause !== cause))),
  );
}

export function accuracyOf(all: readonly Guess[], way: Way): number {
  return all.filter((guess) => guess[way] === guess.cause).length / all.length;
}

/** One row of the confusion matrix, such as "10, 2 slow_disk": `cause` was named rightly 10 times, and twice not. */
export function confusionOf(all: readonly Guess[], cause: string, way: Way): string {
  const said = all.filter((guess) => guess.cause === cause).map((guess) => guess[way]);
  const cells = [...groupBy(said, (name) => name)].sort(([a], [b]) => Number(b === cause) - Number(a === cause));
  return cells.map(([name, { length }]) => (name === cause ? `${length}` : `${length} ${name}`)).join(", ");
}

function guesses(cases: readonly Case[], model: Model): Guess[] {
  return cases.map((each) => ({
    cause: each.cause,
    withCode: judge(each, each.code, model).cause,
    withoutCode: classify(each, model).cause,
  }));
}
