import type { AggregateFunction } from "./aggregate.ts";
import { count } from "./count.ts";
import { countDistinct } from "./distinct.ts";
import { max, min } from "./extreme.ts";
import { boolAnd, boolOr } from "./logic.ts";
import { mad, median, quantileCont, quantileDisc } from "./quantiles.ts";
import { argMax, argMin, nearest } from "./ranking.ts";
import { correlation, intercept, slope, stddev, stddevPop, variance, variancePop } from "./statistics.ts";
import { avg, sum } from "./sum.ts";

/**
 * SQL calls aggregates by their names in capitals. Those in small letters are reached only through special syntax, such
 * as `COUNT(DISTINCT x)`.
 */
export const AGGREGATES = new Map<string, AggregateFunction>([
  ["COUNT", count],
  ["SUM", sum],
  ["AVG", avg],
  ["MIN", min],
  ["MAX", max],
  ["VAR", variance],
  ["VARIANCE", variance],
  ["VAR_SAMP", variance],
  ["STDDEV", stddev],
  ["STDDEV_SAMP", stddev],
  ["VAR_POP", variancePop],
  ["STDDEV_POP", stddevPop],
  ["CORR", correlation],
  ["REGR_SLOPE", slope],
  ["REGR_INTERCEPT", intercept],
  ["MEDIAN", median],
  ["QUANTILE_CONT", quantileCont],
  ["QUANTILE_DISC", quantileDisc],
  ["MAD", mad],
  ["BOOL_AND", boolAnd],
  ["BOOL_OR", boolOr],
  ["ARG_MIN", argMin],
  ["ARG_MAX", argMax],
  ["count distinct", countDistinct],
  ["nearest", nearest],
]);
