/**
 * Which of some probes and stored rows of a clustered array are linked. The pairs are united into sets as they are
 * found, so the reply follows the rows and not their pairs.
 */
import { entryOf } from "../../../shared/base/collections.ts";
import { DisjointSets } from "../../../shared/base/disjoint-sets.ts";
import { isSymmetric } from "../../../shared/compute/plan/symmetry.ts";
import type { Side } from "../../../shared/compute/shapes/shape.ts";
import { encodeTables } from "../../../shared/data/columns/encoding.ts";
import { concatRows, RowList } from "../../../shared/data/columns/rows.ts";
import { numbersOf, type Table, takeRows, withTrimmedTexts } from "../../../shared/data/columns/table.ts";
import type { LinkRequest, Links } from "../../../shared/wire/protocol/neighbours.ts";
import { ChunkJoin, type Collector, type Matches, type Results } from "../../join/index.ts";
import type { Holdings } from "../states/copy-store.ts";
import { operandsOf } from "./chunk-deltas.ts";

export async function findLinks(request: LinkRequest, holdings: Holdings): Promise<Links> {
  const { work } = request;
  const { operands } = await operandsOf(request, [work], holdings);
  const forest = new Forest(request.component, new Set(request.mayHaveSplit));
  const { condition } = work.join;
  // A link has no direction, so the mirror image of a pair adds nothing.
  const forKept = work.mirrored && (!condition || isSymmetric(condition)) ? { add: () => undefined } : forest;
  const results: Results = {
    computing: { all: [], read: [] },
    forProbe: (_, __, coincident) => forest.withGroups(coincident, 0),
    forStored: () => forKept,
    forCoincident: (coincident) => forest.withGroups(coincident, 1),
  };
  const join = new ChunkJoin(work, operands, results, holdings.job, new Map());
  for (const searches of operands.steps()) {
    await operands.bring(searches);
    await holdings.job.inTurns(join.steps(searches));
    forest.copyRows();
  }
  return forest.links;
}

/** The stored rows of one table that stand for something. */
interface Met {
  readonly rows: RowList;
  readonly members: RowList;
  /** For the rows of components that may have split. */
  readonly byRow: Map<number, number>;
}

/** Sets of *members*: probes, rows of components that may have split, and other components as a whole. */
class Forest implements Collector {
  private readonly sets = new DisjointSets();
  private readonly byProbe: (number | undefined)[] = [];
  private readonly byComponent = new Map<number, number>();
  private readonly probes = { numbers: new RowList(), members: new RowList() };
  private readonly met = new Map<Table, Met>();
  private readonly copied: { readonly table: Table; readonly members: Int32Array }[] = [];

  constructor(
    private readonly column: number,
    private readonly mayHaveSplit: ReadonlySet<number>,
  ) {}

  add(left: Table, right: Table, pairs: Matches): void {
    const [lefts, rights] = [numbersOf(left, this.column), numbersOf(right, this.column)];
    const mayAnySplit = this.mayHaveSplit.size > 0;
    for (let i = 0, a = 0, b = 0; i < pairs.count; i++) {
      if (!mayAnySplit && lefts[pairs.left[i]] === a && rights[pairs.right[i]] === b) continue;
      a = lefts[pairs.left[i]];
      b = rights[pairs.right[i]];
      this.sets.unite(this.memberOf(a, left, pairs.left[i]), this.memberOf(b, right, pairs.right[i]));
    }
  }

  /** For pairs in which a probe on `side` may stand for a coincident group, all of which has the same partners. */
  withGroups(coincident: readonly Int32Array[], side: Side): Collector {
    if (coincident.length === 0) return this;
    const unlinked = new Map(coincident.map((rows) => [rows[0], rows]));
    const add = (left: Table, right: Table, pairs: Matches): void => {
      this.add(left, right, pairs);
      const [table, firsts] = side === 0 ? [left, pairs.left] : [right, pairs.right];
      const memberAt = (row: number): number => this.memberOf(numbersOf(table, this.column)[row], table, row);
      for (const first of firsts.subarray(0, pairs.count)) {
        for (const row of unlinked.get(first) ?? []) this.sets.unite(memberAt(first), memberAt(row));
        unlinked.delete(first);
      }
    };
    return { add };
  }

  /** Copies out the rows that it has met, so that their runs can go. */
  copyRows(): void {
    for (const [table, { rows, members }] of this.met)
      this.copied.push({ table: withTrimmedTexts(takeRows(table, rows.rows)), members: members.rows });
    this.met.clear();
  }

  get links(): Links {
    const { copied, probes, sets } = this;
    const members = concatRows([...copied.map((each) => each.members), probes.members.rows]);
    const places = new Int32Array(members.length);
    for (let place = 0; place < members.length; place++) places[members[place]] = place;
    return {
      rows: copied.length > 0 ? encodeTables(copied.map(({ table }) => table)) : undefined,
      probes: probes.numbers.rows,
      roots: members.map((member) => places[sets.rootOf(member)]),
    };
  }

  private memberOf(component: number, table: Table, row: number): number {
    if (component < 0) return this.byProbe[-1 - component] ?? this.addProbe(-1 - component);
    if (this.mayHaveSplit.has(component)) return entryOf(this.metIn(table).byRow, row, () => this.addRow(table, row));
    return entryOf(this.byComponent, component, () => this.addRow(table, row));
  }

  private addProbe(number: number): number {
    const member = this.addMember();
    while (this.byProbe.length <= number) this.byProbe.push(undefined);
    this.probes.numbers.push(number);
    this.probes.members.push(member);
    return (this.byProbe[number] = member);
  }

  private addRow(table: Table, row: number): number {
    const { rows, members } = this.metIn(table);
    const member = this.addMember();
    rows.push(row);
    members.push(member);
    return member;
  }

  private addMember(): number {
    return this.sets.growTo(this.sets.length + 1).length - 1;
  }

  private metIn(table: Table): Met {
    return entryOf(this.met, table, () => ({ rows: new RowList(), members: new RowList(), byRow: new Map() }));
  }
}
