import { DATA_FOLDER } from "../harness/data.ts";
import { GEO_DISC, HEADLINE, SKY } from "./generated.ts";
import { mixOf } from "./mix.ts";
import { earthquakes, tycho2 } from "./real.ts";
import type { Workload } from "./workload.ts";

export function allWorkloads(dataFolder = DATA_FOLDER): Workload[] {
  return [...HEADLINE, earthquakes(dataFolder), tycho2(dataFolder), mixOf(GEO_DISC), mixOf(SKY)];
}
