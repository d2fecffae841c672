import { CUT_OFF } from "../../shared/base/events/phrases.ts";
import { tellsOfMemory } from "../../shared/wire/protocol/memory.ts";
import { type CauseName, isCause } from "./causes.ts";
import type { RequestRecord } from "./events.ts";
import { endOf, type Facts } from "./facts.ts";
import { classify, HEALTHY, type Model, shippedModel } from "./model/classify.ts";
import { AFTERMATH_MS, type NODE_SIGNALS, type Observation, observe, suspectFor } from "./model/observe.ts";

/** The codes that name a cause. The others, `unavailable`, `limit` and `internal`, each have several. */
const CAUSE_BY_CODE = new Map<string, CauseName>([
  ["bad_sql", "bad_sql"],
  ["bad_input", "bad_rows"],
  ["not_found", "not_found"],
  ["conflict", "conflict"],
  ["corrupt", "damaged_file"],
]);

/** An `unavailable` error may quote the operating system's error code, which names the cause. */
const OUT_OF_SPACE = /\b(ENOSPC|EDQUOT|EFBIG)\b|is the disk full/;
const BAD_DISK = /\b(EIO|EROFS)\b/;

export function isOutOfSpace(message: string): boolean {
  return OUT_OF_SPACE.test(message);
}

/** For each cause that is about one node, the signal that shows which node. */
const SIGNAL_BY_CAUSE: Partial<Record<CauseName, keyof typeof NODE_SIGNALS>> = {
  node_unresponsive: "silence",
  node_refused: "silence",
  node_restarted: "restart",
  network_cut: "stall",
  disk_full: "diskFaults",
  disk_failing: "diskFaults",
  slow_disk: "slowSyncs",
  slow_node: "starvation",
  slow_network: "slowPings",
  cache_thrashing: "misses",
};

/** The judgements of requests that ended so long ago that no further event can change them. */
const settled = new WeakMap<RequestRecord, Judgement>();

export interface Judgement {
  /** Absent if nothing was wrong. */
  readonly cause?: CauseName;
  readonly confidence: number;
  readonly node?: string;
}

/** Why a request failed, or is slow. */
export function diagnose(facts: Facts, request: RequestRecord): Judgement {
  const known = settled.get(request);
  if (known) return known;
  if (request.memoryMs > request.ms / 2 && !request.error) return { cause: "too_many_uploads", confidence: 1 };
  const code = request.state === "failed" ? request.error?.code : undefined;
  const guess = judge(observe(facts, request), code, shippedModel());
  // A busy machine can leave the model unsure of what the request's place or its failure shows plainly.
  const lacksNode = request.place?.at === "cluster" || code === "unavailable";
  const { cause: name, confidence } =
    guess.cause === "unknown" && lacksNode && suspectFor(facts, request, "silence")
      ? { cause: "node_unresponsive", confidence: 1 }
      : guess;
  const cause = isCause(name) ? name : undefined;
  const signal = cause && SIGNAL_BY_CAUSE[cause];
  const judgement = { cause, confidence, node: signal && suspectFor(facts, request, signal)?.[0] };
  if (request.state !== "running" && facts.dateMs > endOf(request) + 2 * AFTERMATH_MS) settled.set(request, judgement);
  return judgement;
}

/** Goes by the code of a failure where that names a cause, and else by the model. */
export function judge(
  observation: Observation,
  code: string | undefined,
  model: Model,
): { cause: string; confidence: number } {
  const named = code && causeNamedBy(code, observation.error);
  if (named) return { cause: named, confidence: 1 };
  const guess = classify(observation, model);
  if (code === undefined) return guess;
  // The code rules out that nothing was wrong, and the causes that have codes of their own.
  const isPossible = ![HEALTHY, "unknown", ...CAUSE_BY_CODE.values()].includes(guess.cause);
  if (code === "limit") return { cause: "over_limit", confidence: 1 };
  return isPossible ? guess : { cause: "unknown", confidence: guess.cause === "unknown" ? guess.confidence : 0 };
}

function causeNamedBy(code: string, message: string): CauseName | undefined {
  if (code === "limit" && tellsOfMemory(message)) return "out_of_memory";
  if (code === "limit" && message.endsWith("raise view.max_rows")) return "view_too_large";
  if (code === "bad_input" && message.startsWith(CUT_OFF)) return "slow_client";
  if (code !== "unavailable") return CAUSE_BY_CODE.get(code);
  return isOutOfSpace(message) ? "disk_full" : BAD_DISK.test(message) ? "disk_failing" : undefined;
}
