/**
 * Names the cause of what was observed, by its likeness to the cases of the lab.
 *
 * An observation becomes a vector: its words by TF-IDF, scaled to a length of 1, and then its signals. Each cause's
 * score is a weighted sum of Gaussians around the cases (kernel ridge regression, one cause against the rest). A score
 * is near 1 among that cause's cases, and every score falls to 0 far from all of them. So a fault that the lab never
 * had is "unknown", where a classifier that must share out a probability would be sure of the nearest wrong cause.
 *
 * "The lab" is `bench/lab`, which causes faults in real clusters and trains `model.json` on what was observed. Two
 * vectors at a distance d have the likeness exp(−0.7 d²): 1 if they are equal, 0.5 at d = 1, and 0.06 at d = 2.
 */

import { createRequire } from "node:module";
import { groupBy, sumOf } from "../../../shared/base/collections.ts";
import type { Observation } from "./observe.ts";

/** Weights by feature. A feature is a word, or a colon and the name of a signal. */
export type Vector = Readonly<Record<string, number>>;

export interface Model {
  /** Each known word's inverse document frequency. */
  readonly words: Readonly<Record<string, number>>;
  readonly causes: readonly string[];
  /** The training cases. Each has a weight for every cause. */
  readonly cases: readonly { readonly vector: Vector; readonly weights: readonly number[] }[];
}

/** What the lab calls a run in which nothing was wrong. */
export const HEALTHY = "healthy";

const SHARPNESS = 0.7;
const LEAST_SCORE = 0.5;
/**
 * Stands for all the words that the model does not know. No case has it, so they move a vector away from every case.
 */
const STRANGE = ":strange";

let shipped: Model | undefined;

export function shippedModel(): Model {
  const model: Model = shipped ?? createRequire(import.meta.url)("./model.json");
  return (shipped = model);
}

export function classify(observation: Observation, model: Model): { cause: string; confidence: number } {
  const vector = vectorOf(observation, model.words);
  const likenesses = model.cases.map((each) => likenessOf(vector, each.vector));
  const scores = model.causes.map((_, cause) =>
    sumOf(model.cases.keys(), (i) => likenesses[i] * model.cases[i].weights[cause]),
  );
  const best = Math.max(...scores);
  const confidence = Math.round(100 * Math.max(0, Math.min(0.99, best))) / 100;
  const cause = best >= LEAST_SCORE ? model.causes[scores.indexOf(best)] : "unknown";
  return cause === HEALTHY && observation.isSlow ? { cause: "unknown", confidence: 0 } : { cause, confidence };
}

/** The words of an observation, without numbers, paths, quoted names and codes such as ENOSPC. */
export function wordsOf({ error, lines }: Observation): string[] {
  const plain = [error, ...lines].join("\n").replace(/\S*[/\d]\S*|"[^"]*"|\bE[A-Z]{2,}\b/g, " ");
  return plain.toLowerCase().match(/[a-z][a-z_.]*[a-z]/g) ?? [];
}

export function vectorOf(observation: Observation, words: Model["words"]): Vector {
  const rarest = Math.max(...Object.values(words));
  const weights = new Map<string, number>();
  for (const [word, { length }] of groupBy(wordsOf(observation), (each) => each)) {
    const isKnown = Object.hasOwn(words, word);
    const [key, weight] = [isKnown ? word : STRANGE, (1 + Math.log(length)) * (isKnown ? words[word] : rarest)];
    weights.set(key, Math.hypot(weights.get(key) ?? 0, weight));
  }
  const scale = 1 / Math.hypot(...weights.values());
  return Object.fromEntries([
    ...[...weights].map(([word, weight]) => [word, scale * weight]),
    ...Object.entries(observation.signals).flatMap(([name, value]) => (value > 0 ? [[`:${name}`, value]] : [])),
  ]);
}

export function likenessOf(a: Vector, b: Vector): number {
  let squares = 0;
  for (const key in a) squares += (a[key] - (Object.hasOwn(b, key) ? b[key] : 0)) ** 2;
  for (const key in b) if (!Object.hasOwn(a, key)) squares += b[key] ** 2;
  return Math.exp(-SHARPNESS * squares);
}
