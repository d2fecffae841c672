import type { StreamFormat } from "../format.ts";

export const ASTRO_FORMATS: readonly StreamFormat[] = [];
