import { largestOf } from "../../../shared/base/collections.ts";
import { size } from "../../../shared/data/values/amounts.ts";
import type { Finding } from "../../../shared/wire/protocol/doctor.ts";
import { byNode, type Facts, totalOf } from "../facts.ts";
import { advice } from "./advice.ts";

/** The time that it takes to evict a byte from a node's cache and later read it back. */
const MS_PER_MISSED_BYTE = 1e-5;
/** A process needs about this many times what it caches. */
const MEMORY_PER_CACHED_BYTE = 2.5;

/**
 * Advises more memory if a node has read back more than its cache holds. `arrayview up` gives every node the same
 * memory, so the advice is sized for the worst node.
 */
export function adviseMemory(facts: Facts): Finding[] {
  const thrashing = [...byNode(facts.recent("pulse"))].flatMap(([id, all]) => {
    const { cacheBytes, storedBytes } = all[all.length - 1];
    const own = all.filter((pulse) => pulse.cacheBytes === cacheBytes && pulse.counters.missedBytes > 0);
    const missed = totalOf(own, "missedBytes");
    const isThrashing = Math.min(missed, totalOf(own, "evictedBytes")) > cacheBytes;
    return isThrashing ? { id, cacheBytes, storedBytes, missed, busyMs: totalOf(own, "busyMs") } : [];
  });
  const worst = largestOf(thrashing, ({ missed }) => missed);
  if (!worst) return [];
  const { id, cacheBytes, storedBytes, missed, busyMs } = worst;
  const neededBytes = MEMORY_PER_CACHED_BYTE * Math.max(storedBytes, 2 * cacheBytes);
  const gigabytes = Math.max(1, 2 ** (Math.ceil(Math.log2(neededBytes)) - 30));
  const evidence = `${id} stores ${size(storedBytes)} and can cache ${size(cacheBytes)}; it has had to read back ${size(missed)}`;
  return advice("cache_thrashing", id, evidence, {
    gain: 1 + (missed * MS_PER_MISSED_BYTE) / Math.max(busyMs / 5, busyMs - missed * MS_PER_MISSED_BYTE),
    risk: "The nodes must be restarted, and each machine must have that much for each of its nodes.",
    statement: `arrayview up --memory ${gigabytes}GB`,
  });
}
