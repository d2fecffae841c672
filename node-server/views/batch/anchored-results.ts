import { must } from "../../../shared/base/errors.ts";
import { Aggregator } from "../../../shared/compute/aggregates/aggregator.ts";
import {
  bytesOfStates,
  emptyStates,
  moveStates,
  partialBytes,
  type States,
} from "../../../shared/compute/aggregates/states.ts";
import { columnsIn } from "../../../shared/compute/expressions/expression.ts";
import { RIGHT } from "../../../shared/compute/plan/join-spec.ts";
import type { Computing } from "../../../shared/compute/plan/pace.ts";
import { computingOf } from "../../../shared/compute/plan/steps.ts";
import type { Side } from "../../../shared/compute/shapes/shape.ts";
import { pickRows } from "../../../shared/data/columns/rows.ts";
import type { AnchoredEnd, CopyRef, DeliveryPart, Operand, Sign } from "../../../shared/wire/protocol/messages.ts";
import type { Job } from "../../jobs/index.ts";
import { CoincidentSums, type Collector, DenseTally, type Results, SparseTally, type Tally } from "../../join/index.ts";
import type { Run } from "../../storage/index.ts";
import type { Outbox, Shipment } from "../flow/deliver.ts";
import type { CopyStore } from "../states/copy-store.ts";
import { InPlace } from "./in-place.ts";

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

/**
 * Each parcel for a node has room for twice the rows of the last, up to this many, or else for the one run's results.
 */
const MOST_PARCEL_ROWS = 32_768;

/** Sums up one node's pairs for an anchored aggregation, so that each row's partial result travels once. */
export class AnchoredResults implements Results, Outbox {
  heldBytes = 0;
  readonly computing: Computing;
  readonly forCoincident: Results["forCoincident"];
  private readonly aggregator: Aggregator;
  private readonly parcels: Parcel[] = [];
  private readonly probing = new Map<DenseTally, Destination & { readonly coincident: readonly Int32Array[] }>();
  /** One tally serves all the stored runs in turn. */
  private readonly storedTally: Tally;
  private readonly inPlace: InPlace;
  private stored?: Destination;

  constructor(
    private readonly end: AnchoredEnd,
    private readonly side: Side,
    private readonly copies: CopyStore,
    private readonly job: Job,
  ) {
    this.aggregator = new Aggregator(end.aggregates);
    this.storedTally = new SparseTally(this.aggregator, side);
    this.inPlace = new InPlace(this.aggregator, side, copies, job, this.storedTally);
    this.computing = computingOf([], { keys: [], aggregates: end.aggregates });
    const read = this.computing.read.flatMap(columnsIn);
    if (read.every((column) => Number(column >= RIGHT) !== side))
      this.forCoincident = (coincident) => new CoincidentSums(this.aggregator, side, coincident, this.storedTally);
  }

  forProbe(operand: Operand, run: Run, coincident: readonly Int32Array[]): Collector {
    const tally = new DenseTally(this.aggregator, this.side);
    tally.turnTo(run.table.length);
    this.probing.set(tally, { target: must(operand.target, "a view chunk"), run, sign: 1, coincident });
    return tally;
  }

  forStored(operand: Operand, run: Run, sign: Sign): Collector {
    if (this.stored) this.drain(this.storedTally, this.stored);
    const target = must(operand.target, "a view chunk");
    this.stored = { target, run, sign };
    this.storedTally.turnTo(run.table.length);
    const isHere = this.end.inPlace && this.inPlace.takes(sign) && target.home === this.job.self && !run.origin;
    const states = isHere && this.copies.get(target.copy).storedFor(run.id);
    if (!states) return this.storedTally;
    this.inPlace.turnTo(states, run.table.length, sign);
    return this.inPlace;
  }

  /** Readies the last results for `ship`. No pairs may follow. */
  finish(): void {
    this.inPlace.finish();
    if (this.stored) this.drain(this.storedTally, this.stored);
    for (const [tally, destination] of this.probing) {
      for (const group of destination.coincident) tally.share(group);
      this.drain(tally, destination);
    }
    this.probing.clear();
  }

  ship(): Shipment[] {
    this.heldBytes = 0;
    return this.parcels.splice(0).map(({ node, parts, offsets, states, count }) => {
      states.cells = states.cells.subarray(0, count * states.width);
      const groups = { offsets: offsets.subarray(0, count) };
      return { node, delivery: { aggregation: this.end.aggregation, parts, states, groups } };
    });
  }

  private drain(tally: Tally, { target, run, sign }: Destination): void {
    const { rows, groups } = tally.takeTouched();
    if (rows.length === 0) return;
    const parcel = this.parcelFor(target.home, rows.length);
    const bytesBefore = bytesOfStates(parcel.states);
    moveStates(tally.states, groups, parcel.states, parcel.count);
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
    const states = emptyStates(this.aggregator.width, room);
    const parcel = { node, parts: [], offsets: new Int32Array(room), states, count: 0 };
    this.parcels.push(parcel);
    return parcel;
  }
}
