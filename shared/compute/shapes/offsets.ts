import { checkLimit } from "../../base/limits.ts";
import { numberColumn } from "../../data/columns/column.ts";
import { KeyTable, NOT_FOUND } from "../../data/columns/key-table.ts";
import type { Table } from "../../data/columns/table.ts";
import { coordinatesOf } from "../../data/columns/table.ts";
import { boxAround } from "../../data/geometry/box.ts";
import { offsetAlong } from "./quantity.ts";
import type { ShapeKind } from "./shape.ts";

/** `OFFSETS((0,1), (2,-1), …)`: just these. */
export const offsets: ShapeKind = {
  read(args, axes, refuse) {
    checkLimit(args.length, "shapeOffsets", "the number of offsets in a shape");
    if (args.length === 0 || args.some((arg) => arg.form === "range" || arg.quantities.length !== axes.length)) {
      refuse(`it takes offsets, each with one number for each of (${axes.map((axis) => axis.name).join(", ")})`);
    }
    return args.map(({ quantities }) => quantities.map((quantity, i) => offsetAlong(axes[i], quantity, refuse)));
  },

  create(values, rank) {
    const tableOf = (length: number, offset: (axis: number, row: number) => number): Table => ({
      length,
      columns: Array.from({ length: rank }, (_, axis) => {
        const column = new Float64Array(length);
        for (let row = 0; row < length; row++) column[row] = offset(axis, row);
        return numberColumn(column);
      }),
    });
    const listed = tableOf(values.length, (axis, row) => values[row][axis]);
    const members = new KeyTable();
    members.intern(listed);
    const { low, high } = boxAround(coordinatesOf(listed, rank));
    return {
      extent: low.map((least, axis) => [least, high[axis]]),
      symmetric: !members.find(tableOf(values.length, (axis, row) => -values[row][axis])).includes(NOT_FOUND),
      keep(a, b, pairs) {
        const { left, right, count } = pairs;
        const found = members.find(tableOf(count, (axis, i) => b[axis][right[i]] - a[axis][left[i]]));
        let kept = 0;
        for (let i = 0; i < count; i++) {
          left[kept] = left[i];
          right[kept] = right[i];
          kept += +(found[i] !== NOT_FOUND);
        }
        pairs.count = kept;
      },
    };
  },
};
