import type { AggregateFunction } from "./aggregate.ts";
import { count } from "./count.ts";
import { countDistinct } from "./distinct.ts";
import { max, min } from "./extreme.ts";
import { argMax, argMin, nearest } from "./ranking.ts";
import { avg, sum } from "./sum.ts";
import { stddev, variance } from "./variance.ts";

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
  ["ARG_MIN", argMin],
  ["ARG_MAX", argMax],
  ["count distinct", countDistinct],
  ["nearest", nearest],
]);
