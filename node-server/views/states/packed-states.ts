/** States as they are spilled. Each lane is packed like a column: counts take a byte or two, and most low parts nothing. */
import { upTo } from "../../../shared/base/collections.ts";
import { kernels } from "../../../shared/base/kernels.ts";
import { blank, briefly, inWorkspace } from "../../../shared/base/workspace.ts";
import type { States } from "../../../shared/compute/aggregates/states.ts";
import { numberColumn } from "../../../shared/data/columns/column.ts";
import { decodeTable, encodeTable, type TableBytes } from "../../../shared/data/columns/encoding.ts";
import { numbersOf } from "../../../shared/data/columns/table.ts";

/** The cells of a part stay in the processor's cache. */
const PART_CELLS = 2 ** 16;

export interface PackedStates extends Omit<States, "cells"> {
  readonly cellCount: number;
  readonly parts: readonly TableBytes[];
}

export function packStates({ width, cells, extras }: States): PackedStates {
  const step = width * Math.ceil(PART_CELLS / width);
  const parts = upTo(Math.ceil(cells.length / step)).map((part) =>
    briefly(() => {
      const own = inWorkspace(cells.subarray(part * step, (part + 1) * step));
      const length = own.length / width;
      const columns = upTo(width).map(() => numberColumn(blank(Float64Array, length)));
      for (const [lane, { values }] of columns.entries()) kernels.takeLane(own, length, width, lane, values);
      return encodeTable({ columns, length });
    }),
  );
  return { width, extras, cellCount: cells.length, parts };
}

/** They share no memory with what is packed. */
export function unpackStates({ width, extras, cellCount, parts }: PackedStates): States {
  const cells = blank(Float64Array, cellCount);
  let end = 0;
  for (const part of parts) {
    briefly(() => {
      const table = decodeTable(part);
      const own = blank(Float64Array, table.length * width);
      for (const lane of upTo(width)) kernels.putLane(numbersOf(table, lane), table.length, width, lane, own);
      cells.set(own, end);
      end += own.length;
    });
  }
  return { width, cells, extras };
}
