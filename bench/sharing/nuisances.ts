/** One client does something heavy or slow, while another inserts single rows. */

import { setTimeout as sleep } from "node:timers/promises";
import { bytesIn } from "../../cli/options.ts";
import { note } from "../../cli/terminal.ts";
import type { Session } from "../../client/session.ts";
import { watchView } from "../../client/watch.ts";
import { sky } from "../../datasets/sky.ts";
import { toArrowStream } from "../../formats/arrow/to-arrow.ts";
import { upTo } from "../../shared/base/collections.ts";
import { hasCode } from "../../shared/base/errors.ts";
import { buildColumn } from "../../shared/data/columns/column.ts";
import { ARROW_TYPE } from "../../shared/data/source.ts";
import type { Field } from "../../shared/data/types.ts";
import { bytesOfFiles, loadDataset, onCluster, peakBytesOf } from "../harness/cluster.ts";
import { SEED } from "../harness/data.ts";
import { expectAtMost, type Findings, type Line, seconds, target } from "../harness/report.ts";
import { median } from "../harness/statistics.ts";
import { timed } from "../harness/timing.ts";

const MEMORY = "2GB";
const MOST_INSERT_MS = 1000;
const INSERT_PAUSE_MS = 20;
const ROWS = 500_000;
const [UPLOAD_PARTS, UPLOAD_PAUSE_MS] = [10, 1000];
const [STREAMED_BATCHES, STREAMED_ROWS] = [400, 1000];
/** Garbage may take this many times what is stored. */
const MOST_DISK_GROWTH = 2.5;

/** Sets something up, and returns the work during which the other client is timed. That writes to `bystander`. */
type Nuisance = (session: Session, folder: string) => Promise<() => Promise<unknown>>;

const NUISANCES: Record<string, Nuisance> = {
  async "slow-upload"(session) {
    await session.sql(`CREATE ARRAY VIEW near AS SELECT a.x, COUNT(*) AS n
      FROM bystander a SIMILARITY JOIN bystander b ON a.x = b.x WITH SHAPE L1(2) GROUP BY a.x`);
    const partRows = ROWS / UPLOAD_PARTS;
    async function* parts(): AsyncGenerator<Uint8Array> {
      for (const part of upTo(UPLOAD_PARTS)) {
        const [x, v] = [(row: number) => -1 - part * partRows - row, () => 0].map((at) => upTo(partRows).map(at));
        yield arrowOf({ x, v });
        await sleep(UPLOAD_PAUSE_MS);
      }
    }
    return () => session.batch("bystander", parts());
  },

  async "wide-build"(session) {
    await loadDataset(session, sky(SEED), ROWS);
    return () =>
      session.sql(`CREATE ARRAY VIEW crowding AS SELECT a.id, COUNT(*) AS n, AVG(b.mag) AS mag
        FROM SKY a SIMILARITY JOIN SKY b ON a.ra = b.ra AND a.dec = b.dec WITH SHAPE SPHERE(15 arcmin) GROUP BY a.id`);
  },

  async "wide-build-here"(session) {
    await loadDataset(session, sky(SEED), ROWS);
    await session.sql(`INSERT INTO bystander SELECT -1 - id, 0 FROM SKY`);
    return () =>
      session.sql(`CREATE ARRAY VIEW near AS SELECT a.x, COUNT(*) AS n, AVG(b.v) AS v
        FROM bystander a SIMILARITY JOIN bystander b ON a.x = b.x WITH SHAPE L1(1000) GROUP BY a.x`);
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

  likes: (session) => onTexts(session, 30_000, "", () => session.sql(`SELECT COUNT(*) FROM texts WHERE ${likes("s")}`)),

  "many-queries": (session) =>
    onTexts(session, 300, "", () =>
      Promise.all(upTo(40).map(() => session.sql(`SELECT COUNT(*) FROM texts WHERE ${likes("s")}`))),
    ),

  "likes-in-views": (session) =>
    onTexts(
      session,
      0,
      `CREATE ARRAY VIEW plain AS SELECT x FROM texts WHERE ${likes("s")};
      CREATE ARRAY VIEW filtered AS SELECT a.x, COUNT(*) AS n FROM ${selfJoin(0)} WHERE ${likes("b.s")} GROUP BY a.x;
      CREATE ARRAY VIEW latest AS SELECT a.x, MAX(b.s) AS s FROM ${selfJoin(0)} GROUP BY a.x;
      CREATE ARRAY VIEW chained AS SELECT x, SQRT(x) AS root FROM latest WHERE ${likes("s")}`,
      async () => {
        await session.batch("texts", textsOf(3000, longText));
        await session.sql(`SELECT COUNT(*) FROM latest WHERE ${likes("s")}`);
      },
    ),

  "likes-in-pairs": (session) =>
    onTexts(session, 1000, "", () => session.sql(`SELECT COUNT(*) FROM ${selfJoin(1)} WHERE ${likes("a.s || b.s")}`)),

  "likes-at-coordinator": (session) =>
    onTexts(session, 3000, "", async () => {
      await session.sql(`SELECT MAX(s) FROM texts GROUP BY x % 5000 HAVING ${likes("MAX(s)")}`);
      const set = [`s=CASE WHEN ${likes("s")} THEN s END`];
      await session.batch("texts", textsOf(3000, longText), { mode: "upsert", set });
    }),

  async "alter-column"(session) {
    await loadDataset(session, sky(SEED), 4 * ROWS);
    return () => session.sql("ALTER ARRAY SKY ALTER COLUMN mag TYPE string");
  },

  async "string-sort"(session) {
    await loadTexts(session, 3_000_000, (row) => `object ${Math.imul(row, 0x9e3779b1) >>> 0}`.padEnd(100, "."));
    return () => drain(session, "SELECT x, s FROM texts ORDER BY s");
  },

  async "wide-pairs"(session) {
    await loadTexts(session, 500, (row) => String(row).padStart(10_000, "a"));
    return () => drain(session, `SELECT a.s || b.s AS both FROM ${selfJoin(500)}`);
  },

  async "paused-reader"(session, folder) {
    await loadDataset(session, sky(SEED), 4 * ROWS);
    await loadTexts(session, 100_000, (row) => String(row).padStart(500, "a"));
    return async () => {
      const reading = (await session.stream("SELECT * FROM SKY", ARROW_TYPE))[Symbol.asyncIterator]();
      await reading.next();
      await session.sql("SET history.versions = 0");
      const before = bytesOfFiles(folder, /^runs-/);
      for (const _ of upTo(15)) await session.sql("UPDATE texts SET s = s");
      await sleep(2000);
      expectAtMost(
        bytesOfFiles(folder, /^runs-/) / before,
        MOST_DISK_GROWTH,
        "the growth of the disks beside a paused reader",
      );
      await reading.return?.();
    };
  },

  async "many-readers"(session) {
    await loadDataset(session, sky(SEED), 4 * ROWS);
    return async () => {
      const opened = await Promise.all(upTo(200).map(() => session.stream("SELECT * FROM SKY", ARROW_TYPE)));
      const readings = opened.map((parts) => parts[Symbol.asyncIterator]());
      await Promise.all(readings.map((reading) => reading.next()));
      await sleep(3000);
      for (const reading of readings) await reading.return?.();
    };
  },

  async "many-uploads"(session) {
    const names = upTo(60).map((i) => `texts${i}`);
    for (const name of names) await session.sql(`CREATE ARRAY ${name} <s:string> [x]`);
    const parts = [...textsOf(300_000, (row) => String(row).padStart(100, "a"))];
    return () => Promise.all(names.map((name) => session.batch(name, parts)));
  },

  async "long-statements"(session) {
    await session.sql("CREATE ARRAY typed <v:int> [x] DUPLICATES");
    const insert = `INSERT INTO typed VALUES ${upTo(1_000_000).map((x) => `(${x}, 1)`)}`;
    return () => Promise.all(upTo(4).map(() => session.sql(insert)));
  },

  async "wide-delete"(session) {
    await session.sql("CREATE ARRAY texts <s:string> [x]");
    await session.batch(
      "texts",
      textsOf(100_000, (row) => String(row).padStart(10_000, "a"), 2000),
    );
    return () => session.sql("DELETE FROM texts WHERE x > 5");
  },

  async "followed-stream"(session) {
    const dataset = sky(SEED);
    await loadDataset(session, dataset, ROWS);
    const { version: since } = await session.sql(dataset.createView);
    async function write(): Promise<void> {
      for (const _ of upTo(STREAMED_BATCHES))
        await session.batch(dataset.array, [toArrowStream(dataset.fields, dataset.next(STREAMED_ROWS))]);
    }
    async function follow(): Promise<void> {
      let marks = 0;
      for await (const changes of watchView(session, "history", { since }))
        if ((marks += changes.filter((change) => "commit" in change).length) === STREAMED_BATCHES) return;
    }
    return () => Promise.all([write(), follow()]);
  },
};

export const NUISANCE_NAMES = Object.keys(NUISANCES);

export async function nuisances({ nuisances: names }: { readonly nuisances: readonly string[] }): Promise<Findings> {
  const rows: Line[] = [];
  for (const name of names) {
    note(`running ${name}`);
    const options = { memory: MEMORY, onRestart: (why: string) => target(false, why) };
    await onCluster(async (session, cluster, folder) => {
      await session.sql("CREATE ARRAY bystander <v:int> [x]");
      const { workMs, insertsMs } = await insertDuring(session, await NUISANCES[name](session, folder));
      const [slowestMs, peaks] = [Math.max(...insertsMs), await peakBytesOf(cluster)];
      expectAtMost(slowestMs, MOST_INSERT_MS, `the slowest insert beside ${name}, in ms`);
      target(!peaks.some((bytes) => bytes > bytesIn(MEMORY)), `a process took more than ${MEMORY} in ${name}`);
      const { rows: losses } = await session.sql("SELECT 1 FROM sys.events WHERE message LIKE '%stopped answering%'");
      target(losses.length === 0, `a node was declared dead in ${name}`);
      const [coordinator, ...nodes] = peaks.map((bytes) => bytes / 2 ** 20);
      rows.push([name, seconds(workMs), median(insertsMs), slowestMs, coordinator, Math.max(...nodes)]);
    }, options);
  }
  const columns = ["", "its time, s", "median insert, ms", "the slowest", "the coordinator's peak, MB", "a node's"];
  return { title: `Single rows beside a heavy client, on two nodes of ${MEMORY}`, columns, rows };
}

async function insertDuring(
  session: Session,
  work: () => Promise<unknown>,
): Promise<{ workMs: number; insertsMs: number[] }> {
  const insertsMs: number[] = [];
  let isWorking = true;
  async function insert(): Promise<void> {
    for (; isWorking; await sleep(INSERT_PAUSE_MS))
      insertsMs.push(await timed(() => session.sql("INSERT INTO bystander VALUES ($1, 0)", [insertsMs.length])));
  }
  const [workMs] = await Promise.all([timed(work).finally(() => (isWorking = false)), insert()]);
  return { workMs, insertsMs };
}

function longText(row: number): string {
  return String(row).padStart(1000, "a");
}

/** A condition that takes about a millisecond for a `longText`, and that none meets. */
function likes(text: string): string {
  return upTo(60)
    .map((i) => `${text} LIKE '%aaaaaaaaaa${i}b%'`)
    .join(" OR ");
}

function selfJoin(reach: number): string {
  return `texts a SIMILARITY JOIN texts b ON a.x = b.x WITH SHAPE L1(${reach})`;
}

async function onTexts<Work>(session: Session, rows: number, views: string, work: Work): Promise<Work> {
  await loadTexts(session, rows, longText);
  if (views) await session.sql(views);
  return work;
}

async function loadTexts(session: Session, rows: number, textAt: (row: number) => string): Promise<void> {
  await session.sql("CREATE ARRAY texts <s:string> [x]");
  if (rows > 0) await session.batch("texts", textsOf(rows, textAt));
}

function* textsOf(rows: number, textAt: (row: number) => string, partRows = 50_000): Generator<Uint8Array> {
  for (let from = 0; from < rows; from += partRows) {
    const x = upTo(Math.min(partRows, rows - from)).map((row) => from + row);
    yield arrowOf({ x, s: x.map(textAt) });
  }
}

function arrowOf(columns: Record<string, readonly (number | string)[]>): Uint8Array {
  const fields = Object.entries(columns).map(
    ([name, [first]]): Field => ({ name, type: typeof first === "string" ? "string" : "int64" }),
  );
  const values = Object.values(columns);
  const built = values.map((own, i) => buildColumn(fields[i].type, own.length, (row) => own[row]));
  return toArrowStream(fields, { columns: built, length: values[0].length });
}

/** Reads a result as fast as it comes, and keeps none of it. */
async function drain(session: Session, sql: string): Promise<void> {
  for await (const _ of await session.stream(sql, ARROW_TYPE));
}
