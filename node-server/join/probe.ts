import type { Axis } from "../../shared/compute/shapes/neighbourhood.ts";
import type { Side } from "../../shared/compute/shapes/shape.ts";
import type { Table } from "../../shared/data/columns/table.ts";
import type { TreeAxes } from "./tree-axes.ts";
import { type Windows, windowsOf } from "./windows.ts";

/** Rows that look for their partners. */
export class Probe {
  private knownBlocks?: Windows[];
  private knownValues?: Float64Array[];

  constructor(
    readonly table: Table,
    readonly side: Side,
    readonly rows: Int32Array,
    readonly across: readonly [y: Axis, x: Axis],
    readonly treeAxes: TreeAxes,
  ) {}

  get blocks(): Windows[] {
    return (this.knownBlocks ??= windowsOf(this.table, this.rows, this.side, this.across));
  }

  /** Where the table's rows lie along the further axes of a tree. */
  get furtherValues(): Float64Array[] {
    return (this.knownValues ??= this.treeAxes.valuesOf(this.table, this.side));
  }
}
