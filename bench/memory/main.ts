/** Loads, updates and queries an array several times the size of the nodes' memory, and checks each process's peak. */

import { Command } from "commander";
import { bytesIn, memoryOption, wholeNumber } from "../../cli/options.ts";
import type { Session } from "../../client/session.ts";
import { sumOf, upTo } from "../../shared/base/collections.ts";
import { ArrayViewError } from "../../shared/base/errors.ts";
import { randomInteger, seededRandom } from "../../shared/base/runtime/random.ts";
import { SEED } from "../harness/data.ts";
import { MACHINE, printFindings, target } from "../harness/report.ts";
import { expectRows, type Step, Steps } from "../harness/steps.ts";
import { Lattice, ROW_BYTES } from "./lattice.ts";

const [BATCHES, BATCH_ROWS] = [3, 20_000];
const [SAMPLES, READERS] = [40, 12];
/** The small load is this share of the large one, and the coordinator's peak may grow by this factor between them. */
const [SMALL_SHARE, MOST_GROWTH] = [1 / 8, 1.25];
const [MOST_BATCH_MS, MOST_REFUSAL_MS] = [15_000, 30_000];

interface Options {
  readonly memory: string;
  readonly nodes: number;
  readonly replicas: number;
  readonly times: number;
  readonly scattered?: boolean;
}

export default new Command()
  .addOption(memoryOption().default("256MB"))
  .option("--nodes <count>", "node processes", wholeNumber(1), 2)
  .option("--replicas <count>", "durable copies", wholeNumber(1), 1)
  .option("--times <factor>", "the array's size over the memory of all nodes", Number, 4)
  .option("--scattered", "load the rows in no order, so that each slice reaches every chunk")
  .action(beyondMemory);

async function beyondMemory({ memory, nodes, replicas, times, scattered = false }: Options): Promise<void> {
  const cells = (times * nodes * bytesIn(memory)) / ROW_BYTES;
  const [small, large] = [new Lattice(SMALL_SHARE * cells), new Lattice(cells)];
  const steps = new Steps({ memory, nodes, replicas });
  const load = async (name: string, lattice: Lattice, session: Session, step: Step): Promise<number> => {
    await session.sql(lattice.createArray);
    return (await step(name, () => session.batch("A", lattice.all(scattered)))).coordinatorBytes;
  };

  const smallPeak = await steps.onCluster((session, step) => load("a small load, on its own", small, session, step));
  await steps.onCluster(async (session, step) => {
    const largePeak = await load("the load", large, session, step);
    target(largePeak <= MOST_GROWTH * smallPeak, "the coordinator's memory grows with the size of a load");
    await maintainAndQuery(session, large, step);
    await explode(session, step);
  });

  const size = `${large.cells} cells of ${ROW_BYTES} bytes (${Math.round((large.cells * ROW_BYTES) / 2 ** 20)} MB)`;
  printFindings(steps.findings(`${size} on ${nodes} nodes of ${memory}; replicas: ${replicas}; ${MACHINE}`));
}

async function checkCells(session: Session, lattice: Lattice, cells: readonly number[]): Promise<void> {
  for (const cell of cells) {
    const [x, y] = lattice.positionOf(cell);
    await expectRows(session, `SELECT n, total FROM V WHERE x = ${x} AND y = ${y}`, lattice.viewRowsAt(cell));
  }
}

/** A batch and a view that would each make ten billion pairs must be refused soon, and must not exhaust a node. */
async function explode(session: Session, step: Step): Promise<void> {
  const view = `CREATE ARRAY VIEW P AS SELECT a.v AS av, b.v AS bv
    FROM B a SIMILARITY JOIN B b ON a.x = b.x AND a.y = b.y WITH SHAPE LINF(1)`;
  const pile = "INSERT INTO B SELECT 0, 0, v FROM A LIMIT 100000";
  const refuse = async (name: string, sql: string): Promise<void> => {
    const codeOf = (error: unknown): unknown => (error instanceof ArrayViewError ? error.code : error);
    const { ms } = await step(name, async () =>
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

async function maintainAndQuery(session: Session, lattice: Lattice, step: Step): Promise<void> {
  const random = seededRandom(SEED);
  await step("the view's build", () => session.sql(lattice.createView));
  const changed: number[] = [];
  for (const batch of upTo(BATCHES)) {
    const cells = [...new Set(upTo(BATCH_ROWS).map(() => randomInteger(random, lattice.cells)))];
    changed.push(...cells.slice(0, SAMPLES / 2));
    const changes = lattice.change(cells, batch);
    const { ms } = await step("a batch spread over it all", () => session.batch("A", [changes], { mode: "changes" }));
    target(ms <= MOST_BATCH_MS, "a batch spread over it all takes over 15 s");
  }
  const near = changed.flatMap((cell) => [cell, (cell + 1) % lattice.cells, randomInteger(random, lattice.cells)]);
  await step(`${near.length} single rows of the view`, () => checkCells(session, lattice, near));

  const { count, sum, pairs, total } = lattice.totals();
  await step("a sum over the array", () => expectRows(session, "SELECT COUNT(*), SUM(v) FROM A", [[count, sum]]));
  const overView = (): Promise<void> =>
    expectRows(session, "SELECT COUNT(*), SUM(n), SUM(total) FROM V", [[count, pairs, total]]);
  await step("a sum over the view", overView);
  await step("a million groups", async () => {
    const { rows } = await session.sql("SELECT COUNT(*) AS n FROM A GROUP BY (x * 7919 + y) % 1000000 ORDER BY n DESC");
    target(sumOf(rows, ([, n]) => Number(n)) === count, "the groups do not add up to the array");
  });
  await step(`${READERS} sums over the view at once`, () => Promise.all(upTo(READERS).map(overView)));
}
