import { Aggregation } from "../../shared/aggregates/aggregation.ts";
import { Groups } from "../../shared/aggregates/groups.ts";
import { emptyStates, occupiedGroups, takeStates } from "../../shared/aggregates/states.ts";
import { type Frame, frameOf, materialize, sideBySide } from "../../shared/columns/frame.ts";
import { allRows } from "../../shared/columns/rows.ts";
import { project } from "../../shared/expressions/evaluate.ts";
import { shiftColumns } from "../../shared/expressions/expression.ts";
import type { Anchor, ViewSpec } from "../../shared/plan/view-spec.ts";
import type { LiveRun } from "../store/chunk.ts";
import { NO_RUN, type ViewCopy } from "./view-copy.ts";

/** Reads a view's rows, its keys and then its aggregates, from its states as they were at `stamp`. */
export class ViewRows {
  private readonly aggregation: Aggregation;

  constructor(
    private readonly spec: ViewSpec,
    private readonly stamp: number,
  ) {
    this.aggregation = new Aggregation(spec.aggregates);
  }

  /** The frames read the states lazily, so they must be used before the next wait. */
  frames(copy: ViewCopy, chunk: readonly LiveRun[]): Frame[] {
    return this.spec.anchor ? this.anchored(copy, chunk, this.spec.anchor) : this.bucket(copy);
  }

  private anchored(copy: ViewCopy, chunk: readonly LiveRun[], anchor: Anchor): Frame[] {
    const keys = this.spec.keys.map((key) => shiftColumns(key, -anchor.side * this.spec.join.inputs[0].width));
    const parts = chunk.flatMap(({ run, dead }) => {
      const states = copy.statesOf(run.id)?.asOf(this.stamp);
      if (!states) return [];
      const rows = dead ? occupiedGroups(states).filter((row) => dead[row] === 0) : occupiedGroups(states);
      return rows.length > 0 ? [{ keys: project(keys, frameOf(run.table, rows)), states, rows }] : [];
    });
    if (anchor.unique || parts.length === 0) {
      return parts.map((part) => sideBySide(part.keys, keys.length, this.aggregation.frame(part.states, part.rows)));
    }
    // Rows at one position lie in one chunk, so their group is whole here.
    const groups = new Groups(this.aggregation);
    for (const part of parts) groups.merge(materialize(part.keys, keys.length), takeStates(part.states, part.rows));
    return [groups.frame()];
  }

  private bucket(copy: ViewCopy): Frame[] {
    const states = copy.statesOf(NO_RUN)?.asOf(this.stamp);
    const keyCount = this.spec.keys.length;
    // With no GROUP BY there is one row even when there are no pairs.
    if (keyCount === 0) return [this.aggregation.frame(states ?? emptyStates(this.aggregation.width, 1), allRows(1))];
    if (!states) return [];
    const rows = occupiedGroups(states, copy.keys.size);
    return [sideBySide(frameOf(copy.keys.keys, rows), keyCount, this.aggregation.frame(states, rows))];
  }
}
