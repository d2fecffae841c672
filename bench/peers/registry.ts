import { duckdbDelta } from "./duckdb-delta.ts";
import { duckdbRecompute } from "./duckdb-recompute.ts";
import type { Peer } from "./peer.ts";
import { postgres } from "./postgres.ts";
import { scipy } from "./scipy.ts";

export const PEERS: readonly Peer[] = [scipy, duckdbDelta, postgres, duckdbRecompute];
