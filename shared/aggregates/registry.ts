import type { AggregateFunction } from "./aggregate.ts";
import { count } from "./count.ts";
import { max, min } from "./extreme.ts";
import { avg, sum } from "./sum.ts";

export const AGGREGATES = new Map<string, AggregateFunction>([
  ["COUNT", count],
  ["SUM", sum],
  ["AVG", avg],
  ["MIN", min],
  ["MAX", max],
]);
