import { isWorthKernel, kernels } from "../../base/kernels.ts";
import { blank, briefly } from "../../base/workspace.ts";

export interface Ends {
  /** These leave out NaN. With no other value, they are infinite and the wrong way round. */
  readonly least: number;
  readonly most: number;
  readonly hasNaN: boolean;
}

export function endsOf(values: Float64Array): Ends {
  if (isWorthKernel(values.length)) {
    return briefly(() => {
      const ends = blank(Float64Array, 2);
      const hasNaN = kernels.findEnds(values, values.length, ends) === 1;
      return { least: ends[0], most: ends[1], hasNaN };
    });
  }
  let least = Infinity;
  let most = -Infinity;
  let hasNaN = false;
  for (let row = 0; row < values.length; row++) {
    if (values[row] < least) least = values[row];
    if (values[row] > most) most = values[row];
    hasNaN ||= Number.isNaN(values[row]);
  }
  return { least, most, hasNaN };
}

/** Undefined unless all are whole or infinite, and none is −0. */
export function endsOfIntegers(values: Float64Array): Ends | undefined {
  const mayBe = values.length > 0 && Math.floor(values[0]) === values[0];
  return mayBe && kernels.areIntegers(values, values.length) ? endsOf(values) : undefined;
}
