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

export function accuracyOf(all: readonly Guess[], way: "withCode" | "withoutCode"): number {
  return all.filter((guess) => guess[way] === guess.cause).length / all.length;
}

/** The confusion matrix, with just the cells that are not empty. */
export function confusionOf(all: readonly Guess[], way: "withCode" | "withoutCode"): Map<string, string> {
  return new Map(
    [...groupBy(all, ({ cause }) => cause)].map(([cause, own]) => {
      const cells = [...groupBy(own, (guess) => guess[way])].sort(
        ([a], [b]) => Number(b === cause) - Number(a === cause),
      );
      return [
        cause,
        cells.map(([said, { length }]) => (said === cause ? `${length}` : `${length} ${said}`)).join(", "),
      ];
    }),
  );
}

function guesses(cases: readonly Case[], model: Model): Guess[] {
  return cases.map((each) => ({
    cause: each.cause,
    withCode: judge(each, each.code, model).cause,
    withoutCode: classify(each, model).cause,
  }));
}
