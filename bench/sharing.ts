/** One client does something heavy or slow, while another inserts single rows into an unrelated array. */

import { setTimeout as sleep } from "node:timers/promises";
import { Command } from "commander";
import { note } from "../cli/terminal.ts";
import type { Session } from "../client/session.ts";
import { sky } from "../datasets/sky.ts";
import { toArrowStream } from "../formats/arrow/to-arrow.ts";
import { hasCode } from "../shared/base/errors.ts";
import { loadDataset, onCluster } from "./harness/cluster.ts";
import { someOf } from "./harness/command.ts";
import { SEED } from "./harness/data.ts";
import { expectAtMost, type Line, MACHINE, printFindings, seconds, target } from "./harness/report.ts";
import { median } from "./harness/statistics.ts";
import { timed } from "./harness/timing.ts";

const MOST_INSERT_MS = 1000;
const INSERT_PAUSE_MS = 20;
const ROWS = 500_000;
const [UPLOAD_PARTS, UPLOAD_PAUSE_MS] = [10, 1000];

/** Sets something up, and returns the work during which the other client is timed. */
type Nuisance = (session: Session) => Promise<() => Promise<unknown>>;

const NUISANCES: Record<string, Nuisance> = {
  async "slow-upload"(session) {
    const dataset = sky(SEED);
    await session.sql(`${dataset.createArray}; ${dataset.createView}`);
    async function* parts(): AsyncGenerator<Uint8Array> {
      for (let part = 0; part < UPLOAD_PARTS; part++) {
        yield toArrowStream(dataset.fields, dataset.next(ROWS / UPLOAD_PARTS));
        await sleep(UPLOAD_PAUSE_MS);
      }
    }
    return () => session.batch(dataset.array, parts());
  },

  async "wide-build"(session) {
    await loadDataset(session, sky(SEED), ROWS);
    return () =>
      session.sql(`CREATE ARRAY VIEW crowding AS SELECT a.id, COUNT(*) AS n, AVG(b.mag) AS mag
        FROM SKY a SIMILARITY JOIN SKY b ON a.ra = b.ra AND a.dec = b.dec WITH SHAPE SPHERE(15 arcmin) GROUP BY a.id`);
  },

  async "too-many-pairs"(session) {
    await loadDataset(session, sky(SEED), ROWS);
    await session.sql(`CREATE ARRAY pile <v:double> [x:double; y:double] DUPLICATES;
      CREATE ARRAY VIEW pairs AS SELECT a.v AS av, b.v AS bv
      FROM pile a SIMILARITY JOIN pile b ON a.x = b.x AND a.y = b.y WITH SHAPE LINF(1)`);
    return async () => {
      const outcome = await session
        .sql("INSERT INTO pile SELECT 0, 0, mag FROM SKY LIMIT 100000")
        .catch((error) => error);
      target(hasCode(outcome, "limit"), "a batch of ten billion pairs was not stopped at a limit");
    };
  },
};

export default new Command()
  .addArgument(someOf("nuisances", Object.keys(NUISANCES)))
  .action(async (names: string[]) => {
    const rows: Line[] = [];
    for (const name of names) {
      note(`running ${name}`);
      const { workMs, insertsMs } = await onCluster(async (session) =>
        insertDuring(session, await NUISANCES[name](session)),
      );
      const slowestMs = Math.max(...insertsMs);
      expectAtMost(slowestMs, MOST_INSERT_MS, `the slowest insert beside ${name}, in ms`);
      rows.push([name, seconds(workMs), insertsMs.length, median(insertsMs), slowestMs]);
    }
    const columns = ["", "its time, s", "inserts beside it", "their median, ms", "the slowest"];
    printFindings({ title: `Two nodes; ${MACHINE}`, columns, rows });
  });

async function insertDuring(
  session: Session,
  work: () => Promise<unknown>,
): Promise<{ workMs: number; insertsMs: number[] }> {
  await session.sql("CREATE ARRAY bystander <v:int> [x]");
  const insertsMs: number[] = [];
  let isWorking = true;
  async function insert(): Promise<void> {
    for (; isWorking; await sleep(INSERT_PAUSE_MS))
      insertsMs.push(await timed(() => session.sql("INSERT INTO bystander VALUES ($1, 0)", [insertsMs.length])));
  }
  const [workMs] = await Promise.all([timed(work).finally(() => (isWorking = false)), insert()]);
  return { workMs, insertsMs };
}
