/** For the benchmarks that run a series of steps on nodes with little memory, and watch each process's peak. */

import { isDeepStrictEqual } from "node:util";
import { bytesIn } from "../../cli/options.ts";
import { note } from "../../cli/terminal.ts";
import type { Session } from "../../client/session.ts";
import { upTo } from "../../shared/base/collections.ts";
import { onCluster, peakBytesOf } from "./cluster.ts";
import { type Findings, type Line, seconds, target } from "./report.ts";
import { timed } from "./timing.ts";

/** Times `work`, adds a line to the table, and checks that no node has exceeded its memory. */
export type Step = (name: string, work: () => Promise<unknown>) => Promise<{ ms: number; coordinatorBytes: number }>;

export class Steps {
  private readonly rows: Line[] = [];

  constructor(private readonly options: { memory: string; nodes: number; replicas?: number }) {}

  /** Runs `work` against a new cluster. A process that has to be restarted is a miss. */
  onCluster<T>(work: (session: Session, step: Step) => Promise<T>): Promise<T> {
    const { memory } = this.options;
    const options = { ...this.options, onRestart: (why: string) => target(false, why) };
    return onCluster((session, cluster) => {
      const step: Step = async (name, act) => {
        const ms = await timed(act);
        const [coordinatorBytes, ...nodes] = await peakBytesOf(cluster);
        this.rows.push([name, ms / 1000, ...[coordinatorBytes, ...nodes].map((bytes) => bytes / 2 ** 20)]);
        note(`done in ${seconds(ms)} s: ${name}`);
        target(!nodes.some((bytes) => bytes > bytesIn(memory)), `after "${name}" a node has taken more than ${memory}`);
        return { ms, coordinatorBytes };
      };
      return work(session, step);
    }, options);
  }

  findings(title: string): Findings {
    const nodes = upTo(this.options.nodes).map((node) => `node ${node + 1}'s`);
    return { title, columns: ["step", "seconds", "the coordinator's peak so far, MB", ...nodes], rows: this.rows };
  }
}

export async function expectRows(session: Session, sql: string, expected: readonly Line[]): Promise<void> {
  const found = (await session.sql(sql)).rows.map((row) => row.map(Number));
  target(isDeepStrictEqual(found, expected), `${sql} gives ${JSON.stringify(found)}, not ${JSON.stringify(expected)}`);
}
