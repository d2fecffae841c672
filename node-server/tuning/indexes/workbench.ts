import type { Stepwise } from "../../../shared/base/runtime/stepwise.ts";

/**
 * The arrays that the build of an index works in. A build lasts long enough for them to grow old, and old garbage
 * takes a full collection, which holds up real work. So one build hands them to the next.
 */
export interface Workbench {
  readonly keys: Float64Array;
  readonly spareKeys: Float64Array;
  readonly spareRows: Int32Array;
  readonly labels: Int32Array;
  readonly flags: Uint8Array;
}

let idle: WeakRef<Workbench> | undefined;

/** Each array has at least `rows` places, which hold anything. */
export function* onWorkbench<T>(rows: number, work: (bench: Workbench) => Stepwise<T>): Stepwise<T> {
  const found = idle?.deref();
  idle = undefined;
  const bench = found && found.keys.length >= rows ? found : newWorkbench(2 ** Math.ceil(Math.log2(rows + 1)));
  const result = yield* work(bench);
  idle = new WeakRef(bench);
  return result;
}

function newWorkbench(rows: number): Workbench {
  const [keys, spareKeys] = [0, 1].map(() => new Float64Array(rows));
  const [spareRows, labels] = [0, 1].map(() => new Int32Array(rows));
  return { keys, spareKeys, spareRows, labels, flags: new Uint8Array(rows) };
}
