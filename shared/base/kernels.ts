/** The functions of `kernels/`, to be called with typed arrays. One that lies outside the workspace is copied. */
import { type Argument, kernelsBy, USES } from "#kernels";
import { bytesIn } from "./bytes.ts";
import { roomFor, Workspace, workspace } from "./workspace.ts";

export const kernels = kernelsBy(call);

/** A loop in JavaScript is done with so few items before a kernel has been called. */
export const LEAST_KERNEL_ITEMS = 256;
/** Copying so many items costs what a kernel saves on one. */
const COPIES_PER_ITEM = 6;

/** Whether a kernel is the faster way to work on `count` items, which may be picked from a longer `source`. */
export function isWorthKernel(count: number, source?: Int32Array | Float64Array): boolean {
  if (count < LEAST_KERNEL_ITEMS) return false;
  return !source || COPIES_PER_ITEM * count >= source.length || source.buffer === workspace().buffer;
}

function call(name: string, args: readonly Argument[]): number {
  const uses = USES[name];
  const space = workspaceFor(name, args);
  const { top, bytes, buffer } = space;
  const given: number[] = [];
  const copiedBack: [Uint8Array, number][] = [];
  for (let i = 0; i < args.length; i++) {
    const arg = args[i];
    if (arg === null || typeof arg !== "object") {
      given.push(uses[i] === "Scratch" ? space.take(Number(arg)) : Number(arg));
    } else if (arg.buffer === buffer) {
      given.push(arg.byteOffset);
    } else {
      const [address, content] = [space.take(arg.byteLength), bytesIn(arg)];
      if (uses[i] !== "Out") bytes.set(content, address);
      if (uses[i] !== "In") copiedBack.push([content, address]);
      given.push(address);
    }
  }
  space.top = top;
  const result = space.kernels[name](...given);
  for (const [content, address] of copiedBack) content.set(new Uint8Array(buffer, address, content.length));
  return result;
}

/** Arguments that would not fit get a workspace of their own, for this one call. */
function workspaceFor(name: string, args: readonly Argument[]): Workspace {
  const own = workspace();
  let [all, foreign] = [0, 0];
  for (let i = 0; i < args.length; i++) {
    const arg = args[i];
    const isArray = arg !== null && typeof arg === "object";
    const room = isArray ? roomFor(arg.byteLength) : USES[name][i] === "Scratch" ? roomFor(Number(arg)) : 0;
    all += room;
    if (!isArray || arg.buffer !== own.buffer) foreign += room;
  }
  return foreign <= own.freeBytes ? own : new Workspace(all);
}
