import { Matrix, solve } from "ml-matrix";
import { likenessOf, type Model, vectorOf, wordsOf } from "../../coordinator/doctor/model/classify.ts";
import { bareError } from "../../coordinator/doctor/model/observe.ts";
import { groupBy } from "../../shared/base/collections.ts";
import { rounded } from "../harness/report.ts";
import type { Case } from "./record.ts";

/** The penalty of the ridge regression, which keeps the model from overfitting single cases. */
const RIDGE = 0.1;
/**
 * A word must occur in this many workloads. One that occurs in a single workload is the name of an array or a column.
 */
const LEAST_SCENES = 2;

/** Fits the model that `classify` describes. */
export function train(recorded: readonly Case[]): Model {
  // The doctor may be asked of a failure before the nodes have reported, and then has only its error.
  const bare = recorded.flatMap(({ scene, cause, error }) => (error ? { scene, cause, ...bareError(error) } : []));
  const cases = [...recorded, ...bare];
  const uses = groupBy(
    cases.flatMap((each) => [...new Set(wordsOf(each))].map((word) => ({ word, scene: each.scene }))),
    ({ word }) => word,
  );
  const words = Object.fromEntries(
    [...uses]
      .filter(([, own]) => new Set(own.map(({ scene }) => scene)).size >= LEAST_SCENES)
      .map(([word, own]) => [word, rounded(1 + Math.log(cases.length / own.length), 2)]),
  );
  const causes = [...new Set(cases.map(({ cause }) => cause))];
  const vectors = cases.map((each) => {
    const lines = wordsOf(each).filter((word) => Object.hasOwn(words, word));
    const entries = Object.entries(vectorOf({ ...each, error: "", lines }, words));
    return Object.fromEntries(entries.map(([key, value]) => [key, rounded(value, 2)]));
  });
  const kernel = new Matrix(vectors.map((a) => vectors.map((b) => likenessOf(a, b))));
  const targets = new Matrix(cases.map(({ cause }) => causes.map((each) => Number(each === cause))));
  const weights = solve(kernel.add(Matrix.eye(cases.length).mul(RIDGE)), targets).to2DArray();
  return {
    words,
    causes,
    cases: vectors.map((vector, i) => ({ vector, weights: weights[i].map((weight) => rounded(weight, 2)) })),
  };
}
