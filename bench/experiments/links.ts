/**
 * The planner on a slow network. Each node has a network namespace of its own, and a link that is limited both ways. The
 * coordinator's link is not.
 */

import { Command } from "commander";
import { wholeNumber } from "../../cli/options.ts";
import { note, print } from "../../cli/terminal.ts";
import type { Session } from "../../client/session.ts";
import { upTo } from "../../shared/base/collections.ts";
import { type Hosted, onHostedCluster } from "../harness/hosted-cluster.ts";
import { inPrivateNamespace, limitLink } from "../harness/hosts.ts";
import { expectSpeedUp, type Line, MACHINE, printFindings, target } from "../harness/report.ts";
import { mean, median } from "../harness/statistics.ts";
import { BATCHES } from "./maintenance.ts";
import { meanOf, race, runOf, type Strategy, warmUp } from "./race.ts";
import { GENERATED, WITH_STATS, type Workload } from "./workloads.ts";

const LEAST_SPEED_UP = 2;
/** Each adds a stage to the one before, but for the last. All but `reassign` start from hash placement's chunks. */
const STAGES: readonly Strategy[] = ["static hash", "differential", "views", "reassign from hash", "reassign"];
const WHOLE: readonly Strategy[] = ["static hash", "reassign from hash", "reassign"];
/** After a link's rate has changed, the model has so many batches to come within this factor of it. */
const FOLLOWING = { batches: 6, factor: 1.5 };
const UNLIMITED_MEGABITS = 10_000;

interface Options {
  readonly nodes: number;
  readonly megabits: number;
}

export default new Command()
  .option("--nodes <count>", "nodes", wholeNumber(2, 50), 4)
  .option("--megabits <count>", "what each node's link carries in a second", wholeNumber(4), 20)
  .action(({ nodes, megabits }: Options) =>
    inPrivateNamespace(() => {
      print(`${nodes} nodes with links of ${megabits} Mbit/s, on ${MACHINE}`);
      const ids = upTo(nodes).map((node) => `n${node + 1}`);
      return onHostedCluster(ids, 1, (on) => onLimitedLinks(on, megabits));
    }),
  );

async function onLimitedLinks(on: Hosted, megabits: number): Promise<void> {
  await warmUp(on.session);
  await followRates(on, [megabits, megabits / 2, 2 * megabits, UNLIMITED_MEGABITS, megabits]);
  const rows: Line[] = [];
  for (const workload of WITH_STATS) rows.push(...(await compare(on.session, workload, STAGES)));
  for (const workload of GENERATED.filter(({ kind }) => kind === "wide"))
    rows.push(...(await compare(on.session, workload, WHOLE)));
  const figures = ["wall, ms", "times as fast", "makespan, ms", "planning, ms", "sent, kB", "moved along, kB"];
  printFindings({
    title: "The mean batch. Chunks that moved along were not sent for that",
    columns: ["", "", ...figures],
    rows,
  });
}

async function compare(session: Session, workload: Workload, strategies: readonly Strategy[]): Promise<Line[]> {
  note(`running ${workload.name}`);
  const runs = await race(session, workload, strategies, BATCHES, true);
  return [...runs].map(([strategy, run]) => {
    const speedUp = meanOf(runOf(runs, "static hash"), "wallMs") / meanOf(run, "wallMs");
    if (strategy.startsWith("reassign")) expectSpeedUp(speedUp, LEAST_SPEED_UP, `${workload.name} under ${strategy}`);
    const times = (["measuredLoadMs", "planMs"] as const).map((measure) => meanOf(run, measure));
    // Most moves come in the first batches, so all of those count here.
    const moved = mean(run.samples.map(({ movedBytes }) => movedBytes));
    return [
      workload.name,
      strategy,
      meanOf(run, "wallMs"),
      speedUp,
      ...times,
      meanOf(run, "bytesSent") / 1000,
      moved / 1000,
    ];
  });
}

/** Sets each rate in turn, and reads what the model has learned a few batches later. The last one stays. */
async function followRates({ session, nodes }: Hosted, rates: readonly number[]): Promise<void> {
  const { array, select, data } = WITH_STATS[1];
  const { base, batches } = data(rates.length * FOLLOWING.batches);
  await session.sql(`SET maintenance.strategy = 'static'; SET maintenance.placement = 'hash'; CREATE ARRAY A ${array}`);
  await session.batch("A", [base]);
  await session.sql(`CREATE ARRAY VIEW V AS ${select("A")}`);
  const rows: Line[] = [];
  for (const rate of rates) {
    for (const node of nodes) limitLink(node, rate);
    for (const batch of batches.splice(0, FOLLOWING.batches)) await session.batch("A", [batch]);
    const explained = (await session.sql("EXPLAIN MAINTENANCE")).rows.join();
    const learned = [...explained.matchAll(/at (\d+) Mbit/g)].map(([, figure]) => Number(figure));
    const isNear = Math.abs(Math.log(median(learned) / rate)) <= Math.log(FOLLOWING.factor);
    target(isNear || rate === UNLIMITED_MEGABITS, `the model has not followed the links to ${rate} Mbit/s`);
    rows.push([rate, ...learned]);
  }
  await session.sql("DROP ARRAY A CASCADE");
  const columns = ["set", ...nodes.map(({ name }) => name)];
  printFindings({ title: `Mbit/s as learned, ${FOLLOWING.batches} batches after each change`, columns, rows });
}
