import { GENERATED, GEO_DISC, SKY } from "./generated.ts";
import { mixOf } from "./mix.ts";
import { earthquakes, tycho2 } from "./real.ts";
import { namesOf, type Workload } from "./workload.ts";

/** The names do not depend on the data folder. */
export const WORKLOAD_NAMES = namesOf(allWorkloads(""));

export function allWorkloads(dataFolder: string): Workload[] {
  return [...GENERATED, earthquakes(dataFolder), tycho2(dataFolder), mixOf(GEO_DISC), mixOf(SKY)];
}
