import { Aggregation, inputOf } from "../../shared/aggregates/aggregation.ts";
import { clearStates, emptyStates, gatherStates, reserve, type States } from "../../shared/aggregates/states.ts";
import { entryOf } from "../../shared/collections.ts";
import type { Frame } from "../../shared/columns/frame.ts";
import { concatRows } from "../../shared/columns/rows.ts";
import type { Table } from "../../shared/columns/table.ts";
import { must } from "../../shared/errors.ts";
import { RIGHT } from "../../shared/plan/join-spec.ts";
import type { AnchoredEnd, CopyRef, Delivery, DeliveryPart, Operand, Sign } from "../../shared/protocol/messages.ts";
import type { Pairs, Side } from "../../shared/shapes/shape.ts";
import type { Run } from "../store/run.ts";
import { type Collector, pairFrame } from "./matcher.ts";
import type { Results } from "./results.ts";

/** A state for each row of one run, and a list of the rows that were touched. No hashing, and no keys. */
class Tally implements Collector {
  readonly states: States;
  private touched = new Int32Array(0);
  private touchedCount = 0;

  constructor(
    private readonly aggregation: Aggregation,
    private readonly side: Side,
  ) {
    this.states = emptyStates(aggregation.width, 0);
  }

  fit(rows: number): void {
    reserve(this.states, rows);
    if (this.touched.length <= rows) this.touched = new Int32Array(rows + 1);
  }

  add(left: Table, right: Table, pairs: Pairs): void {
    const groups = this.side === 0 ? pairs.left : pairs.right;
    const { count } = pairs;
    this.countPairs(groups, count);
    let frame: Frame | undefined;
    for (const each of this.aggregation.accumulating) {
      const [argument, second] = each.call.args;
      if (argument.kind !== "column" || second || each.call.filter) {
        frame ??= pairFrame(left, right, pairs);
        each.accumulator.add(this.states, inputOf(each.call, frame, groups));
        continue;
      }
      // A bare column is read where it lies.
      const isLeft = argument.index < RIGHT;
      const column = isLeft ? left.columns[argument.index] : right.columns[argument.index - RIGHT];
      each.accumulator.add(this.states, { columns: [column], rows: isLeft ? pairs.left : pairs.right, groups, count });
    }
  }

  /** The rows touched since the last call. */
  takeTouched(): Int32Array {
    const rows = this.touched.slice(0, this.touchedCount);
    this.touchedCount = 0;
    return rows;
  }

  private countPairs(groups: Int32Array, count: number): void {
    const { cells, width } = this.states;
    const { touched } = this;
    let touchedCount = this.touchedCount;
    for (let i = 0; i < count; i++) {
      const group = groups[i];
      touched[touchedCount] = group;
      touchedCount += +(cells[group * width]++ === 0);
    }
    this.touchedCount = touchedCount;
  }
}

interface Destination {
  readonly target: CopyRef;
  readonly run: Run;
  readonly sign: Sign;
}

interface Outbox {
  readonly parts: DeliveryPart[];
  readonly offsets: Int32Array[];
  readonly states: States;
  count: number;
}

/** Sums up one node's pairs for an anchored fold, so that each row's partial result travels once. */
export class AnchoredResults implements Results {
  private readonly aggregation: Aggregation;
  private readonly outboxes = new Map<number, Outbox>();
  private readonly probing = new Map<Tally, Destination>();
  /** One tally serves all the stored runs in turn. */
  private readonly storedTally: Tally;
  private stored?: Destination;

  constructor(
    private readonly end: AnchoredEnd,
    private readonly side: Side,
  ) {
    this.aggregation = new Aggregation(end.aggregates);
    this.storedTally = new Tally(this.aggregation, side);
  }

  forProbe(operand: Operand, run: Run): Collector {
    const tally = new Tally(this.aggregation, this.side);
    tally.fit(run.table.length);
    this.probing.set(tally, { target: must(operand.target, "a view chunk"), run, sign: 1 });
    return tally;
  }

  forStored(operand: Operand, run: Run, sign: Sign): Collector {
    if (this.stored) this.drain(this.storedTally, this.stored);
    this.stored = { target: must(operand.target, "a view chunk"), run, sign };
    this.storedTally.fit(run.table.length);
    return this.storedTally;
  }

  /** The results, by the node that is to merge them. */
  finish(): Map<number, Delivery> {
    if (this.stored) this.drain(this.storedTally, this.stored);
    for (const [tally, destination] of this.probing) this.drain(tally, destination);
    const deliveries = new Map<number, Delivery>();
    for (const [node, { parts, offsets, states, count }] of this.outboxes) {
      states.cells = states.cells.subarray(0, count * states.width);
      deliveries.set(node, { fold: this.end.fold, parts, states, groups: { offsets: concatRows(offsets) } });
    }
    return deliveries;
  }

  private drain(tally: Tally, { target, run, sign }: Destination): void {
    const rows = tally.takeTouched();
    if (rows.length === 0) return;
    const outbox = entryOf(this.outboxes, target.home, () => ({
      parts: [],
      offsets: [],
      states: emptyStates(this.aggregation.width, 0),
      count: 0,
    }));
    reserve(outbox.states, outbox.count + rows.length);
    gatherStates(tally.states, rows, outbox.states, outbox.count);
    clearStates(tally.states, rows);
    outbox.parts.push({
      copy: target.copy,
      run: run.id,
      runRows: run.table.length,
      sign: sign === this.end.sign ? 1 : -1,
      count: rows.length,
    });
    outbox.offsets.push(rows);
    outbox.count += rows.length;
  }
}
