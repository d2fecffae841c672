/**
 * A view's states are updated in place. Before a job changes some groups, their old states go into an *undo record*.
 * Applying the records of later jobs to a copy, newest first, gives an older version. With one count for each group:
 *
 *     at first          [3, 5, 2]
 *     job 10 adds 1     [4, 5, 2]     undo: group 0 was 3
 *     job 12 adds 2     [4, 7, 2]     undo: group 1 was 5
 *
 * Now a reader from between the two jobs sees [4, 5, 2], and an earlier one [3, 5, 2].
 * The same records roll back a job that fails.
 */

import { sumOf } from "../../../shared/base/collections.ts";
import { packData, unpackData } from "../../../shared/base/files/plain-data.ts";
import {
  bytesOfStates,
  cloneStates,
  gatherStates,
  groupCount,
  pickLanes,
  reserve,
  type States,
  scatterStates,
  takeStates,
} from "../../../shared/compute/aggregates/states.ts";
import { KeyTable } from "../../../shared/data/columns/key-table.ts";
import { concatRows, rowsThat } from "../../../shared/data/columns/rows.ts";
import { slabDoubles } from "../../../shared/data/columns/slabs.ts";
import type { Table } from "../../../shared/data/columns/table.ts";
import { hasCommitted, type Stamp } from "../../../shared/wire/protocol/stamp.ts";
import type { Reaches } from "../../join/index.ts";
import type { Form } from "../../memory/index.ts";
import { type PackedStates, packStates, unpackStates } from "./packed-states.ts";

/** What a job overwrote: the first lanes of some groups, or with `groups` null, everything. */
interface Undo {
  readonly job: number;
  readonly groups: Int32Array | null;
  readonly before: States;
}

/** How many cells the latest job has saved, or Infinity if all. */
interface Saved {
  readonly job: number;
  readonly cells: number;
}

/** The form in which `VersionedStates` are spilled. */
interface Packed {
  readonly current: PackedStates;
  readonly privateTo?: number;
  readonly undos: readonly Undo[];
  readonly saved?: Saved;
  readonly keys?: Table;
  readonly keysAfterSweep: number;
}

/** States that are updated in place, with what it takes to show a reader an older version or to abort a job. */
export class VersionedStates {
  static readonly FORM: Form<VersionedStates> = {
    bytesOf: ({ currentBytes, undos }) =>
      currentBytes + sumOf(undos, ({ groups, before }) => (groups?.byteLength ?? 0) + bytesOfStates(before)),
    pack: ({ current, privateTo, undos, saved, keyTable, keysAfterSweep }) =>
      packData({
        current: packStates(current),
        privateTo,
        undos,
        saved,
        keys: keyTable?.keys,
        keysAfterSweep,
      } satisfies Packed),
    unpack(data) {
      const { current, privateTo, undos, saved, keys, keysAfterSweep }: Packed = unpackData(data);
      const own = (states: States): States => ({ ...states, cells: states.cells.slice() });
      const states = new VersionedStates(unpackStates(current), privateTo);
      states.undos = undos.map((undo) => ({ ...undo, groups: undo.groups?.slice() ?? null, before: own(undo.before) }));
      states.saved = saved;
      states.keysAfterSweep = keysAfterSweep;
      if (keys?.length) states.keys.intern(keys);
      return states;
    },
  };

  /** Under `NEAREST`: what the states said when a batch last read them. It is never spilled. */
  reaches?: Reaches;
  /** Oldest first. */
  private undos: Undo[] = [];
  private saved?: Saved;
  private keyTable?: KeyTable;
  private keysAfterSweep = 0;

  /** No reader can see the states while the job `privateTo` runs, so its changes need no undo. */
  constructor(
    public current: States,
    readonly privateTo?: number,
  ) {}

  /** In a bucket, the key of each group. */
  get keys(): KeyTable {
    this.keyTable ??= new KeyTable();
    return this.keyTable;
  }

  /** What the states take in memory without their undo records. */
  get currentBytes(): number {
    return bytesOfStates(this.current) + (this.keyTable?.bytes ?? 0) + (this.reaches?.bytes ?? 0);
  }

  /** To be called before `job` changes `groups`. */
  willChange(job: number, groups: Int32Array): void {
    const { current } = this;
    if (this.noteSaving(job, groups.length * current.width)) return;
    const before = { width: current.width, cells: slabDoubles(groups.length * current.width), extras: null };
    gatherStates(current, groups, before, 0);
    this.undos.push({ job, groups, before });
  }

  /** To be called once `job` has changed the first lanes of `groups`, which held `counts`. */
  noteCounts(job: number, groups: Int32Array, counts: Float64Array): void {
    if (this.savedBy(job) === Infinity) return;
    this.undos.push({ job, groups, before: { width: 1, cells: counts, extras: null } });
    this.noteSaving(job, counts.length);
  }

  /**
   * Notes that `job` saves so many more cells. Once that is half of all, it saves all instead, and this returns true.
   * So a job never keeps more than about twice the states themselves.
   */
  private noteSaving(job: number, cells: number): boolean {
    const before = this.savedBy(job);
    const isMost = 2 * (before + cells) > this.current.cells.length;
    if (isMost && before < Infinity) this.undos.push({ job, groups: null, before: cloneStates(this.current) });
    this.saved = { job, cells: isMost ? Infinity : before + cells };
    return isMost;
  }

  private savedBy(job: number): number {
    return this.saved?.job === job ? this.saved.cells : 0;
  }

  /** The groups that `job` has changed, some perhaps twice. Undefined if it may have changed any. */
  changedBy(job: number): Int32Array | undefined {
    const lists = this.undos.filter((undo) => undo.job === job).map(({ groups }) => groups);
    return this.privateTo !== job && lists.every((groups) => groups !== null) ? concatRows(lists) : undefined;
  }

  /** Copies what `job` saved out of the slabs that it was cut from, as a reader will need it for long. */
  detachUndos(job: number): void {
    const { undos } = this;
    for (let i = undos.length - 1; i >= 0 && undos[i].job === job; i--) {
      const { groups, before } = undos[i];
      if (groups) undos[i] = { job, groups: groups.slice(), before: { ...before, cells: before.cells.slice() } };
    }
  }

  /** The states as they were at `stamp`. Not to be changed, nor held across a wait. */
  asOf(stamp: Stamp): States {
    const later = this.undos.filter((undo) => !hasCommitted(undo.job, stamp));
    if (later.length === 0) return this.current;
    let states = cloneStates(this.current);
    for (const { groups, before } of later.reverse()) {
      if (groups) scatterStates(before, groups, states);
      else states = cloneStates(before);
    }
    reserve(states, groupCount(this.current));
    return states;
  }

  /** Undoes `job`, the latest to change anything. */
  rollBack(job: number): void {
    this.current = this.asOf({ lastJob: job, open: [job] });
    this.undos = this.undos.filter((undo) => undo.job < job);
  }

  /** Some lanes as they were at `stamp`, for `job` alone. */
  partOf(stamp: Stamp, lanes: readonly number[], job: number): VersionedStates {
    const part = new VersionedStates(pickLanes(this.asOf(stamp), lanes), job);
    if (this.keyTable?.size) part.keys.intern(this.keyTable.keys);
    return part;
  }

  /**
   * Forgets the undo records of `job` and earlier ones, which every reader now sees. This may renumber a bucket's
   * groups, so no job may be working on it.
   */
  forgetUpTo(job: number): void {
    this.undos = this.undos.filter((undo) => undo.job > job);
    if (this.undos.length === 0) this.sweepKeys();
  }

  /** Drops the keys whose groups have emptied, once their number has doubled. */
  private sweepKeys(): void {
    const { keyTable } = this;
    if (!keyTable || keyTable.size < 2 * this.keysAfterSweep + 64) return;
    const { cells, width } = this.current;
    const occupied = rowsThat(keyTable.size, (group) => cells[group * width] !== 0);
    this.keyTable = new KeyTable();
    this.keyTable.intern(keyTable.take(occupied));
    this.current = takeStates(this.current, occupied);
    this.keysAfterSweep = occupied.length;
  }
}
