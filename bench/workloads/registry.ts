import { GEO_DISC, HEADLINE, SKY } from "./generated.ts";
import { mixOf } from "./mix.ts";
import { earthquakes, tycho2 } from "./real.ts";
import type { Workload } from "./workload.ts";

export const DATA_FOLDER = "../shared/data";

export function allWorkloads(dataFolder = DATA_FOLDER): Workload[] {
  return [...HEADLINE, earthquakes(dataFolder), tycho2(dataFolder), mixOf(GEO_DISC), mixOf(SKY)];
}
