import { fail } from "../../shared/base/errors.ts";
import { size } from "../../shared/data/values/amounts.ts";
import { BATCH_STEPS, type BatchReport } from "../../shared/wire/protocol/api.ts";
import { NO_NODE } from "../catalog/index.ts";

const BATCHES_KEPT = 100;
const BIAS_BATCHES = 5;

/** A node's joins against one stored chunk. */
export interface Search {
  /** The view that the joins were for. */
  readonly name: string;
  readonly node: number;
  readonly chunk: number;
  readonly home: number;
  readonly work: number;
  readonly isSplit: boolean;
  readonly fetchedBytes: number;
  /** Whether it fetched only some rows or columns. */
  readonly isExcerpt: boolean;
}

export interface Move {
  /** Set for a view chunk: its view, and whether stage 1 moved it. */
  readonly view?: { readonly name: string; readonly isWithJoins: boolean };
  readonly chunk: number;
  readonly from: number;
  readonly to: number;
  readonly bytes: number;
}

export interface RoundRecord {
  readonly isRepair: boolean;
  readonly pairs: number;
  readonly searches: ReadonlyMap<number, { readonly count: number; readonly largest: readonly Search[] }>;
  readonly moveCount: number;
  readonly moves: readonly Move[];
}

interface JournalEntry {
  readonly array: string;
  readonly strategy: string;
  readonly report: BatchReport;
  readonly commitMs: number;
  /** The measured makespan over the model's, if that expected any work. */
  readonly bias?: number;
  /** By node: the speed that its link was taken to have. */
  readonly linkMegabits: readonly number[];
  /** The batch's first rounds. It had `roundCount` in all. */
  readonly rounds: readonly RoundRecord[];
  readonly roundCount: number;
}

/** How the latest batches were planned, for `EXPLAIN MAINTENANCE`. */
export class Journal {
  /** By version, oldest first. */
  private readonly entries = new Map<number, JournalEntry>();

  add(version: number, entry: JournalEntry): void {
    const [oldest] = this.entries.set(version, entry).keys();
    if (this.entries.size > BATCHES_KEPT) this.entries.delete(oldest);
  }

  /** The median bias of the array's latest batches. The model's rates are those of all arrays, and each has its own ways. */
  biasFor(array: string): number {
    const biases = [...this.entries.values()].flatMap((entry) => (entry.array === array && entry.bias) || []);
    const latest = biases.slice(-BIAS_BATCHES).sort((a, b) => a - b);
    return latest.at(latest.length >> 1) ?? 1;
  }

  commitMsOf(version: number): number {
    return this.entries.get(version)?.commitMs ?? 0;
  }

  /** Describes the batch that made `version`, or else the latest batch, in lines of text. */
  explain(version = [...this.entries.keys()].at(-1)): string[] {
    const lacking = version === undefined ? "there is no batch to explain" : `no known batch made version ${version}`;
    const { array, strategy, report, commitMs, linkMegabits, rounds, roundCount } =
      this.entries.get(version ?? 0) ??
      fail("not_found", `${lacking}; sys.batches lists the last ${BATCHES_KEPT} since the coordinator started`);
    const names = report.nodes.map(({ id }) => id);
    return [
      `version ${version}: a batch to ${array}, planned by '${strategy}' in ${report.planMs} ms of ${report.totalMs} ms`,
      `steps, ms: ${BATCH_STEPS.map((step) => `${step} ${report.stepsMs[step]}`).join(", ")}, commit ${commitMs}`,
      `makespan: ${report.predictedLoadMs} ms predicted, ${report.measuredLoadMs} ms measured; chunks moved: ${report.chunksMoved}`,
      ...report.nodes.map(
        ({ id, cpuMs, predictedCpuMs, bytesSent, bytesReceived }, node) =>
          `  ${id}: processor ${predictedCpuMs} ms predicted, ${cpuMs} ms measured; sent ${size(bytesSent)}, received ${size(bytesReceived)}, at ${Math.round(linkMegabits[node])} Mbit/s`,
      ),
      ...rounds.flatMap((round, i) => {
        const purpose = round.isRepair ? "groups that had to be computed again" : "changed rows";
        return [
          `round ${i + 1} of ${roundCount}, for ${purpose}; chunk pairs: ${round.pairs}`,
          ...linesOf(round, names),
        ];
      }),
    ];
  }
}

function linesOf({ isRepair, searches, moves, moveCount }: RoundRecord, names: readonly string[]): string[] {
  const more = (count: number, what: string): string[] =>
    count > 0 ? [`and ${count} smaller ${what}${count > 1 ? "s" : ""}`] : [];
  const joins = [...searches]
    .sort(([a], [b]) => a - b)
    .flatMap(([node, { count, largest }]) => {
      const lines = [
        ...largest.map((search) => lineOfSearch(search, names, isRepair)),
        ...more(count - largest.length, "chunk"),
      ];
      return [`  ${names[node]} joined with`, ...lines.map((line) => `    ${line}`)];
    });
  const moved = [...moves.map((move) => lineOfMove(move, names)), ...more(moveCount - moves.length, "move")];
  return [...joins, ...(moved.length > 0 ? moved : ["nothing moved"]).map((line) => `  ${line}`)];
}

function lineOfSearch(search: Search, names: readonly string[], isRepair: boolean): string {
  const { name, chunk, home, isSplit, fetchedBytes, isExcerpt, node } = search;
  const what = `chunk ${chunk}${isSplit ? ", in part," : ""} for ${name}`;
  if (home === NO_NODE || home === node) return `${what}: ${home === node ? "its own" : "a new one"}`;
  const fetched = `${isExcerpt ? "an excerpt of " : ""}${size(fetchedBytes)}`;
  const how = fetchedBytes > 0 ? `it fetched ${fetched}` : "it used its cached replica";
  if (isRepair) return `${what}: ${how}, as a group is repaired at its own home`;
  return `${what}: ${how}, as that cost less than joining on ${names[home]}`;
}

function lineOfMove({ view, chunk, from, to, bytes }: Move, names: readonly string[]): string {
  const what = `chunk ${chunk}${view ? ` of ${view.name}` : ""} (${size(bytes)}) moved from ${names[from]} to ${names[to]}`;
  if (!view) return `${what}, which joined with it and so had a replica`;
  return `${what}, ${view.isWithJoins ? "with the joins that feed it" : "as merging there left the lowest peak"}`;
}
