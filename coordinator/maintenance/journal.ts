import { fail } from "../../shared/errors.ts";
import type { BatchReport } from "../../shared/protocol/api.ts";
import { NO_NODE } from "../catalog/model.ts";
import type { Move, RoundRecord, Search } from "./ledger.ts";

const BATCHES_KEPT = 100;

interface JournalEntry {
  readonly array: string;
  readonly strategy: string;
  readonly report: BatchReport;
  readonly rounds: readonly RoundRecord[];
}

/** How the latest batches were planned, for `EXPLAIN MAINTENANCE`. */
export class Journal {
  /** By version, oldest first. */
  private readonly entries = new Map<number, JournalEntry>();

  add(version: number, entry: JournalEntry): void {
    const [oldest] = this.entries.set(version, entry).keys();
    if (this.entries.size > BATCHES_KEPT) this.entries.delete(oldest);
  }

  /** The batch that made `version`, or else the latest, in lines. */
  explain(version = [...this.entries.keys()].at(-1)): string[] {
    const kept = `only the last ${BATCHES_KEPT} batches since the coordinator started can be explained`;
    const { array, strategy, report, rounds } =
      this.entries.get(version ?? 0) ??
      fail(
        "not_found",
        `${version === undefined ? "there has been no batch" : `no known batch made version ${version}`}; ${kept}`,
      );
    const names = report.nodes.map(({ id }) => id);
    return [
      `version ${version}: a batch to ${array}, planned by '${strategy}' in ${report.planMs} ms of ${report.totalMs} ms`,
      `makespan: ${report.predictedLoadMs} ms predicted, ${report.measuredLoadMs} ms measured`,
      ...report.nodes.map(
        ({ id, cpuMs, predictedCpuMs, bytesSent, bytesReceived }) =>
          `  ${id}: processor ${predictedCpuMs} ms predicted, ${cpuMs} ms measured; sent ${size(bytesSent)}, received ${size(bytesReceived)}`,
      ),
      ...rounds.flatMap((round, i) => [`round ${i + 1}: ${round.pairs} chunk pairs`, ...linesOf(round, names)]),
    ];
  }
}

function linesOf({ searches, moves, moveCount }: RoundRecord, names: readonly string[]): string[] {
  const more = (count: number, what: string): string[] => (count > 0 ? [`and ${count} smaller ${what}`] : []);
  const joins = [...searches]
    .sort(([a], [b]) => a - b)
    .flatMap(([node, { count, largest }]) => {
      const lines = largest.map((search) => lineOfSearch(search, names));
      return [
        `  ${names[node]} joined with`,
        ...[...lines, ...more(count - largest.length, "chunks")].map((line) => `    ${line}`),
      ];
    });
  const moved = [...moves.map((move) => lineOfMove(move, names)), ...more(moveCount - moves.length, "moves")];
  return [...joins, ...(moved.length > 0 ? moved : ["nothing moved"]).map((line) => `  ${line}`)];
}

function lineOfSearch(
  { name, chunk, home, isSplit, fetchedBytes, isExcerpt, node }: Search,
  names: readonly string[],
): string {
  const what = `chunk ${chunk}${isSplit ? ", in part," : ""} for ${name}`;
  if (home === NO_NODE || home === node) return `${what}: ${home === node ? "its own" : "a new one"}`;
  const how =
    fetchedBytes > 0 ? `it fetched ${isExcerpt ? "an excerpt of " : ""}${size(fetchedBytes)}` : "it had a replica";
  return `${what}: ${how}, as that cost less than joining on ${names[home]}`;
}

function lineOfMove({ view, chunk, from, to, bytes }: Move, names: readonly string[]): string {
  const what = `chunk ${chunk}${view ? ` of ${view.name}` : ""} (${size(bytes)}) moved from ${names[from]} to ${names[to]}`;
  if (!view) return `${what}, which had a replica already, holds a view chunk that it feeds, and had room`;
  const why =
    view.localShare >= 0.5 ? "where most of its partial results arose" : "as merging there left the lowest peak";
  return `${what}, ${why}`;
}

function size(bytes: number): string {
  return bytes < 1e6 ? `${Math.round(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}
