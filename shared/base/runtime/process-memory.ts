/**
 * Keeps a real process within its `--memory`. Nothing else looks at the process, so tests stay repeatable.
 *
 * Columns lie outside V8's heap, and are freed only by a collection, which V8 starts by rules that know nothing of our
 * limit. So the process collects whenever the heap and its buffers reach a ceiling. What is then left over its
 * share is real, and a node's budget gives up as much.
 *
 * The allocator of a large process keeps the gaps between buffers, and long work makes more of them. So the ceiling sinks
 * as the whole process nears its limit, until new buffers fit the gaps.
 */
import { getHeapStatistics, setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { allowWorkspace, workspace } from "../workspace.ts";

const MB = 2 ** 20;
/** Node.js itself, its code, its threads, its young generation, and as much of the workspace as is usual. */
const [RUNTIME_BYTES, USUAL_WORKSPACE_BYTES] = [96 * MB, 16 * MB];
/** The rest is for the gaps that the allocator leaves between buffers. */
const USABLE_SHARE = 0.7;
/** The ceiling begins to sink once the process has this share of its memory. */
const PRESSED_SHARE = 0.8;
/** It sinks by at most this share of the cache. */
const YIELDING_SHARE = 0.75;
/** Below this, a young generation of the usual size would take too much. */
const SMALL_BYTES = 512 * MB;
/** A join of tiny chunks has steps that are shorter than a look at the heap. */
const LEAST_INTERVAL_MS = 0.2;

type Collect = (options?: { type: "minor" }) => void;

/** Sets V8 up for a process of `memoryBytes`, and returns a node's options. `spareBytes` must be called often. */
export function limitProcess(memoryBytes: number): { cacheBytes: number; spareBytes: () => number } {
  const usableBytes = USABLE_SHARE * (memoryBytes - RUNTIME_BYTES);
  const workBytes = Math.min(0.58 * usableBytes, 64 * MB + 0.2 * usableBytes);
  const cacheBytes = usableBytes - workBytes;
  const garbageBytes = 0.4 * workBytes;
  allowWorkspace(workBytes / 3);
  if (memoryBytes < SMALL_BYTES) setFlagsFromString("--semi-space-growth-factor=1");
  // Without this flag, freed buffers would still be counted when a collection returns.
  setFlagsFromString("--no-concurrent-array-buffer-sweeping");
  // Collections are frequent here, and code that has not run for a few of them would be compiled again.
  setFlagsFromString("--no-flush-bytecode");
  setFlagsFromString("--expose-gc");
  const collect: Collect = runInNewContext("gc");

  let ceiling = usableBytes;
  let trigger = ceiling;
  let weighedMs = 0;
  const spareBytes = (): number => {
    const nowMs = performance.now();
    if (nowMs - weighedMs < LEAST_INTERVAL_MS) return 0;
    weighedMs = nowMs;
    let held = heldBytes();
    if (held < ceiling - garbageBytes) trigger = ceiling;
    if (held < trigger) return Math.max(0, ceiling - garbageBytes - held);
    const excess = trigger - ceiling;
    if (memoryBytes >= SMALL_BYTES) ceiling = usableBytes - YIELDING_SHARE * cacheBytes * pressureOn(memoryBytes);
    trigger = ceiling + excess;
    // Most garbage is young, and collecting that takes a fortieth of the time.
    collect({ type: "minor" });
    if (heldBytes() < trigger - garbageBytes / 2) return 0;
    collect();
    held = heldBytes();
    trigger = Math.max(ceiling, held + garbageBytes / 2);
    return ceiling - garbageBytes - held;
  };
  return { cacheBytes, spareBytes };
}

/** From 0 while the process has room to 1 at its limit. */
function pressureOn(memoryBytes: number): number {
  const share = process.memoryUsage.rss() / memoryBytes;
  return Math.min(1, Math.max(0, (share - PRESSED_SHARE) / (1 - PRESSED_SHARE)));
}

/** V8 counts all of the workspace, also the part that was never used. */
function heldBytes(): number {
  const { used_heap_size, external_memory } = getHeapStatistics();
  const { buffer, usedBytes } = workspace();
  return used_heap_size + external_memory - buffer.byteLength + Math.max(0, usedBytes - USUAL_WORKSPACE_BYTES);
}
