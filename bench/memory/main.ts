/** `node dist/bench/memory.js [--memory 256MB --nodes 2 --replicas 1 --times 4]`. Exits with 1 if an answer is wrong or a target is missed. */

import { isDeepStrictEqual } from "node:util";
import { Command } from "commander";
import { bytesIn, memoryOption, wholeNumber } from "../../cli/options.ts";
import { formatTable, note, print } from "../../cli/terminal.ts";
import { Session } from "../../client/session.ts";
import { LocalCluster } from "../../launcher/local-cluster.ts";
import { sumOf, upTo } from "../../shared/collections.ts";
import { ArrayViewError } from "../../shared/errors.ts";
import { randomInteger, seededRandom } from "../../shared/runtime/random.ts";
import { inScratchFolder, peakBytesOf } from "../harness/cluster.ts";
import { SEED } from "../harness/data.ts";
import { MACHINE, rounded, target } from "../harness/report.ts";
import { timed } from "../harness/timing.ts";
import { Lattice, ROW_BYTES } from "./lattice.ts";

const MB = 2 ** 20;
const [BATCHES, BATCH_ROWS] = [3, 20_000];
const [SAMPLES, READERS] = [40, 12];
/** The small load is this share of the large one, and the coordinator's peak may grow by this factor between them. */
const [SMALL_SHARE, MOST_GROWTH] = [1 / 8, 1.25];
const MOST_REFUSAL_MS = 30_000;

const options = new Command("node dist/bench/memory.js")
  .addOption(memoryOption().default("256MB"))
  .option("--nodes <count>", "node processes", wholeNumber(1), 2)
  .option("--replicas <count>", "durable copies", wholeNumber(1), 1)
  .option("--times <factor>", "the array's size over the memory of all nodes", Number, 4)
  .option("--scattered", "load the rows in no order, so that each slice reaches every chunk")
  .parse()
  .opts<{ memory: string; nodes: number; replicas: number; times: number; scattered?: boolean }>();
const memoryBytes = bytesIn(options.memory);
const rows = (options.times * options.nodes * memoryBytes) / ROW_BYTES;
const random = seededRandom(SEED);
const steps: (string | number)[][] = [];

function onSmallNodes<T>(work: (session: Session, cluster: LocalCluster) => Promise<T>): Promise<T> {
  return inScratchFolder(async (folder) => {
    const { memory, nodes, replicas } = options;
    const onRestart = (why: string): void => target(false, why);
    const cluster = await LocalCluster.start(folder, { memory, nodes, replicas, logLevel: "warn", onRestart });
    const session = new Session(cluster.url, cluster);
    return work(session, cluster).finally(() => session.close());
  });
}

/** The coordinator's peak resident size so far and the largest node's. */
async function peaksOf(cluster: LocalCluster): Promise<[coordinator: number, node: number]> {
  const [coordinator, ...nodes] = await peakBytesOf(cluster);
  return [coordinator, Math.max(...nodes)];
}

async function step(name: string, cluster: LocalCluster, work: () => Promise<unknown>): Promise<number> {
  const ms = await timed(work);
  const [coordinator, node] = await peaksOf(cluster);
  steps.push([name, rounded(ms / 1000, 1), rounded(node / MB, 0), rounded(coordinator / MB, 0)]);
  note(steps.at(-1)?.join("  ") ?? "");
  target(node <= memoryBytes, `after the step "${name}" a node has taken more than ${options.memory}`);
  return ms;
}

async function load(name: string, lattice: Lattice, session: Session, cluster: LocalCluster): Promise<number> {
  await session.sql(lattice.createArray);
  await step(name, cluster, () => session.batch("A", lattice.all(options.scattered === true)));
  return (await peaksOf(cluster))[0];
}

async function expectRows(session: Session, sql: string, expected: readonly (readonly number[])[]): Promise<void> {
  const found = (await session.sql(sql)).rows.map((row) => row.map(Number));
  target(isDeepStrictEqual(found, expected), `${sql} gives ${JSON.stringify(found)}, not ${JSON.stringify(expected)}`);
}

async function checkCells(session: Session, lattice: Lattice, cells: readonly number[]): Promise<void> {
  for (const cell of cells) {
    const [x, y] = lattice.positionOf(cell);
    await expectRows(session, `SELECT n, total FROM V WHERE x = ${x} AND y = ${y}`, lattice.viewRowsAt(cell));
  }
}

/** The batch and the view each make ten billion pairs. */
async function explode(session: Session, cluster: LocalCluster): Promise<void> {
  const view = `CREATE ARRAY VIEW P AS SELECT a.v AS av, b.v AS bv
    FROM B a SIMILARITY JOIN B b ON a.x = b.x AND a.y = b.y WITH SHAPE LINF(1)`;
  const pile = "INSERT INTO B SELECT 0, 0, v FROM A LIMIT 100000";
  const refuse = async (name: string, sql: string): Promise<void> => {
    const codeOf = (error: unknown): unknown => (error instanceof ArrayViewError ? error.code : error);
    const ms = await step(name, cluster, async () =>
      target((await session.sql(sql).catch(codeOf)) === "limit", `${name} was not stopped at a limit`),
    );
    target(ms <= MOST_REFUSAL_MS, `${name} was not stopped soon`);
  };
  await session.sql(`CREATE ARRAY B <v:double> [x:double; y:double] DUPLICATES; ${view}`);
  await refuse("a batch that explodes", pile);
  await expectRows(session, "SELECT COUNT(*) FROM B", [[0]]);
  await session.sql(`DROP ARRAY VIEW P; ${pile}`);
  await refuse("a view that explodes", view);
}

const smallPeak = await onSmallNodes((session, cluster) =>
  load("a small load, on its own cluster", new Lattice(SMALL_SHARE * rows), session, cluster),
);
const lattice = new Lattice(rows);
await onSmallNodes(async (session, cluster) => {
  const largePeak = await load("the load", lattice, session, cluster);
  target(largePeak <= MOST_GROWTH * smallPeak, "the coordinator's memory grows with the size of a load");
  await step("the view's build", cluster, () => session.sql(lattice.createView));
  const changed: number[] = [];
  for (const batch of upTo(BATCHES)) {
    const cells = [...new Set(upTo(BATCH_ROWS).map(() => randomInteger(random, lattice.cells)))];
    changed.push(...cells.slice(0, SAMPLES / 2));
    const changes = lattice.change(cells, batch);
    await step("a batch spread over it all", cluster, () => session.batch("A", [changes], { mode: "changes" }));
  }
  const near = changed.flatMap((cell) => [cell, (cell + 1) % lattice.cells, randomInteger(random, lattice.cells)]);
  await step(`${near.length} single rows of the view`, cluster, () => checkCells(session, lattice, near));

  const { count, sum, pairs, total } = lattice.totals();
  await step("a sum over the array", cluster, () =>
    expectRows(session, "SELECT COUNT(*), SUM(v) FROM A", [[count, sum]]),
  );
  const overView = (): Promise<void> =>
    expectRows(session, "SELECT COUNT(*), SUM(n), SUM(total) FROM V", [[count, pairs, total]]);
  await step("a sum over the view", cluster, overView);
  await step("a million groups", cluster, async () => {
    const { rows: found } = await session.sql(
      "SELECT COUNT(*) AS n FROM A GROUP BY (x * 7919 + y) % 1000000 ORDER BY n DESC",
    );
    target(sumOf(found, ([, n]) => Number(n)) === count, "the groups do not add up to the array");
  });
  await step(`${READERS} sums over the view at once`, cluster, () => Promise.all(upTo(READERS).map(overView)));
  await explode(session, cluster);
});

const size = `${lattice.cells} cells of ${ROW_BYTES} bytes (${rounded((lattice.cells * ROW_BYTES) / MB, 0)} MB)`;
print(`${size} on ${options.nodes} nodes of ${options.memory}; replicas: ${options.replicas}; ${MACHINE}\n`);
print(formatTable(["step", "seconds", "a node's peak so far, MB", "the coordinator's, MB"], steps));
