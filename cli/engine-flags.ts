/** How V8 is set up for each kind of command. */
import { setFlagsFromString } from "node:v8";

/**
 * Node.js 20 has no mid-tier compiler, so its costly optimising compiler gets every function that has run for a moment.
 * That would take a third of the processor during a server's first hundred batches. Later versions have a mid tier, and
 * other flags.
 */
export function compileOnlyHotCode(): void {
  if (!process.versions.node.startsWith("20.")) return;
  setFlagsFromString("--interrupt-budget=500000");
  setFlagsFromString("--max-inlined-bytecode-size-cumulative=350");
}

/**
 * A client's heap is small, and the bytes that pass through it set off the collector many times a second. Marking in
 * steps then takes twice as long, to avoid pauses that nobody would notice.
 */
export function tuneForPassingRows(): void {
  compileOnlyHotCode();
  setFlagsFromString("--no-incremental-marking");
}
