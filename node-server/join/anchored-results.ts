import { Aggregation, inputOf } from "../../shared/aggregates/aggregation.ts";
import {
  bytesOfStates,
  emptyStates,
  moveStates,
  partialBytes,
  reserve,
  type States,
} from "../../shared/aggregates/states.ts";
import type { Frame } from "../../shared/columns/frame.ts";
import { pickRows } from "../../shared/columns/rows.ts";
import type { Table } from "../../shared/columns/table.ts";
import { must } from "../../shared/errors.ts";
import { RIGHT } from "../../shared/plan/join-spec.ts";
import type { AnchoredEnd, CopyRef, DeliveryPart, Operand, Sign } from "../../shared/protocol/messages.ts";
import type { Pairs, Side } from "../../shared/shapes/shape.ts";
import type { Outbox, Shipment } from "../flow/deliver.ts";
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

  /** The rows touched since the last call. They are overwritten by the next `add`. */
  takeTouched(): Int32Array {
    const rows = this.touched.subarray(0, this.touchedCount);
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

/** A delivery that is being filled. It never grows, as that would copy all that it holds. */
interface Parcel {
  readonly node: number;
  readonly parts: DeliveryPart[];
  readonly offsets: Int32Array;
  readonly states: States;
  count: number;
}

/** Each parcel for a node has room for twice the rows of the last, up to this many, or else for the one run's results. */
const MOST_PARCEL_ROWS = 32_768;

/** Sums up one node's pairs for an anchored fold, so that each row's partial result travels once. */
export class AnchoredResults implements Results, Outbox {
  heldBytes = 0;
  private readonly aggregation: Aggregation;
  private readonly parcels: Parcel[] = [];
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

  /** Readies the last results for `ship`. No pairs may follow. */
  finish(): void {
    if (this.stored) this.drain(this.storedTally, this.stored);
    for (const [tally, destination] of this.probing) this.drain(tally, destination);
    this.probing.clear();
  }

  ship(): Shipment[] {
    this.heldBytes = 0;
    return this.parcels.splice(0).map(({ node, parts, offsets, states, count }) => {
      states.cells = states.cells.subarray(0, count * states.width);
      return {
        node,
        delivery: { fold: this.end.fold, parts, states, groups: { offsets: offsets.subarray(0, count) } },
      };
    });
  }

  private drain(tally: Tally, { target, run, sign }: Destination): void {
    const rows = tally.takeTouched();
    if (rows.length === 0) return;
    const parcel = this.parcelFor(target.home, rows.length);
    const bytesBefore = bytesOfStates(parcel.states);
    moveStates(tally.states, rows, parcel.states, parcel.count);
    this.heldBytes += rows.length * partialBytes(parcel.states.width) + bytesOfStates(parcel.states) - bytesBefore;
    parcel.offsets.set(run.origin ? pickRows(run.origin.offsets, rows) : rows, parcel.count);
    parcel.count += rows.length;
    const weight = sign === this.end.sign ? 1 : -1;
    const runRows = run.origin?.rows ?? run.table.length;
    parcel.parts.push({ copy: target.copy, run: run.id, runRows, sign: weight, count: rows.length });
  }

  private parcelFor(node: number, rows: number): Parcel {
    const last = this.parcels.findLast((parcel) => parcel.node === node);
    if (last && last.count + rows <= last.offsets.length) return last;
    const room = Math.max(rows, Math.min(MOST_PARCEL_ROWS, 2 * (last?.offsets.length ?? 32)));
    const parcel = {
      node,
      parts: [],
      offsets: new Int32Array(room),
      states: emptyStates(this.aggregation.width, room),
      count: 0,
    };
    this.parcels.push(parcel);
    return parcel;
  }
}
