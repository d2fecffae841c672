import {
  cloneStates,
  groupCount,
  reserve,
  type States,
  scatterStates,
  takeStates,
} from "../../shared/aggregates/states.ts";

/** What a job overwrote: some groups, or with `groups` null, everything. */
interface Undo {
  readonly job: number;
  readonly groups: Int32Array | null;
  readonly before: States;
}

/** States that are updated in place, with what it takes to show a reader an older version or to abort a job. */
export class VersionedStates {
  /** Oldest first. */
  private undos: Undo[] = [];

  /** No reader can see the states while the job `privateTo` runs, so its changes need no undo. */
  constructor(
    public current: States,
    readonly privateTo?: number,
  ) {}

  get hasHistory(): boolean {
    return this.undos.length > 0;
  }

  /** To be called before `job` changes `groups`. A job never keeps more than about twice the states themselves. */
  willChange(job: number, groups: Int32Array): void {
    let saved = groups.length;
    for (let i = this.undos.length - 1; i >= 0 && this.undos[i].job === job; i--) {
      const undo = this.undos[i];
      if (undo.groups === null) return;
      saved += undo.groups.length;
    }
    const whole = saved * 2 > groupCount(this.current);
    this.undos.push(
      whole
        ? { job, groups: null, before: cloneStates(this.current) }
        : { job, groups, before: takeStates(this.current, groups) },
    );
  }

  /** The states as the jobs up to `stamp` left them. Not to be changed, nor held across a wait. */
  asOf(stamp: number): States {
    const later = this.undos.filter((undo) => undo.job > stamp);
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
    this.current = this.asOf(job - 1);
    this.undos = this.undos.filter((undo) => undo.job < job);
  }

  /** No reader sees less than `stamp` any more. */
  forgetUpTo(stamp: number): void {
    this.undos = this.undos.filter((undo) => undo.job > stamp);
  }
}
