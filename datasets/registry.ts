import type { Dataset } from "./dataset.ts";
import { geo } from "./geo.ts";
import { ptf } from "./ptf.ts";
import { sky } from "./sky.ts";

export const DATASETS = { geo, ptf, sky } satisfies Record<string, (seed: number) => Dataset>;
