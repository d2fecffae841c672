/**
 * The memory in which kernels work, and the arrays that may lie there.
 *
 * A kernel sees no other memory, so an array that lies elsewhere is copied in and out for each call. Within `briefly`,
 * every `blank` array lies in the workspace from the start. A chain of steps then copies nothing, leaves no garbage,
 * and stays in the processor's cache:
 *
 *     briefly(() => encodeTable(takeRows(decodeTable(bytes), rows)))
 *
 * Those arrays are overwritten once `briefly` returns. Whatever outlives it must be made under `lastingly`.
 */
import { readFileSync } from "node:fs";
import { WASM } from "#kernels";
import { fail } from "./errors.ts";

/** Only what is used of it takes memory. It never grows, as V8 would then check every typed array for having moved. */
export const WORKSPACE_BYTES = 128 * 2 ** 20;
/** How much of it a process uses unless it says otherwise. */
const USUAL_BYTES = 32 * 2 ** 20;
/** So much of that is left for the kernels' copies of other arrays. */
const COPY_BYTES = 12 * 2 ** 20;
/** The kernels' own tables lie in the first page, so no array has the address 0, which stands for null. */
const PAGE_BYTES = 2 ** 16;
/** A kernel may run this far past an array's end. */
const OVERRUN_BYTES = 32;
/** A smaller buffer is zeroed sooner than Node.js can be told not to. */
const LEAST_UNZEROED_BYTES = 2 ** 12;

let compiled: WebAssembly.Module | undefined;

/** An instance of the kernels with its memory, which is handed out like a stack. */
export class Workspace {
  readonly bytes: Buffer;
  readonly buffer: ArrayBuffer;
  readonly kernels: WebAssembly.Instance["exports"];
  top = PAGE_BYTES;
  /** The highest that `top` has been. No memory is taken above it. */
  usedBytes = 0;
  mostBytes = USUAL_BYTES;

  constructor(size: number) {
    const memory = memoryOf(1 + Math.ceil(size / PAGE_BYTES));
    this.buffer = memory.buffer;
    this.bytes = Buffer.from(this.buffer);
    const numberIn = (from: number, to: number): number => Number(this.bytes.toString("latin1", from >>> 0, to >>> 0));
    compiled ??= new WebAssembly.Module(readFileSync(WASM));
    this.kernels = new WebAssembly.Instance(compiled, { env: { memory }, "plain-numbers": { numberIn } }).exports;
  }

  get freeBytes(): number {
    return this.mostBytes - this.top;
  }

  /** Returns the address. */
  take(bytes: number): number {
    const address = this.top;
    this.top += roomFor(bytes);
    this.usedBytes = Math.max(this.usedBytes, this.top);
    return address;
  }
}

export function roomFor(bytes: number): number {
  return 16 * Math.ceil(bytes / 16) + OVERRUN_BYTES;
}

function memoryOf(pages: number): WebAssembly.Memory {
  try {
    return new WebAssembly.Memory({ initial: pages });
  } catch {
    const cure = "if ulimit -v is the cause, add --disable-wasm-trap-handler to NODE_OPTIONS";
    return fail("limit", `the system refuses ${pages * PAGE_BYTES} bytes of memory for WebAssembly; ${cure}`);
  }
}

let own: Workspace | undefined;
/** Whether `briefly` is under way. */
export let isBrief = false;

/** The workspace that this thread keeps. */
export function workspace(): Workspace {
  return (own ??= new Workspace(WORKSPACE_BYTES));
}

/** Lets a process that has memory to spare keep larger arrays in the workspace. */
export function allowWorkspace(bytes: number): void {
  workspace().mostBytes = Math.min(WORKSPACE_BYTES, Math.max(USUAL_BYTES, bytes));
}

/** Runs `work`, whose result must hold no `blank` array. A frame keeps what it reads, so none is read after its work. */
export function briefly<T>(work: () => T): T {
  const [{ top }, wasBrief] = [workspace(), isBrief];
  isBrief = true;
  try {
    return work();
  } finally {
    workspace().top = top;
    isBrief = wasBrief;
  }
}

/** Runs `work` as if no `briefly` were under way. */
export function lastingly<T>(work: () => T): T {
  const wasBrief = isBrief;
  isBrief = false;
  try {
    return work();
  } finally {
    isBrief = wasBrief;
  }
}

interface ArrayType<T> {
  readonly BYTES_PER_ELEMENT: number;
  new (length: number): T;
  new (buffer: ArrayBuffer, byteOffset: number, length: number): T;
}

/** An array that is not zeroed, for a caller that fills it. */
export function blank<T>(Type: ArrayType<T>, length: number): T {
  const bytes = length * Type.BYTES_PER_ELEMENT;
  if (isBrief && own && bytes + COPY_BYTES <= own.freeBytes) return new Type(own.buffer, own.take(bytes), length);
  return bytes < LEAST_UNZEROED_BYTES ? new Type(length) : new Type(Buffer.allocUnsafeSlow(bytes).buffer, 0, length);
}

/** The same values. Under `briefly` they are copied to the workspace, which spares several kernels a copy each. */
export function inWorkspace(values: Float64Array): Float64Array {
  if (!isBrief || values.buffer === own?.buffer) return values;
  const copy = blank(Float64Array, values.length);
  copy.set(values);
  return copy;
}
