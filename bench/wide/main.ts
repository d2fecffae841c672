/** The whole job beside DuckDB: loading WIDE from Parquet and from CSV, asking about it, and exporting it. */

import { statSync } from "node:fs";
import { join } from "node:path";
import { Command } from "commander";
import { wholeNumber } from "../../cli/options.ts";
import { note, print } from "../../cli/terminal.ts";
import type { Session } from "../../client/session.ts";
import type { LocalCluster } from "../../launcher/local-cluster.ts";
import { upTo } from "../../shared/base/collections.ts";
import { bytesOfFiles, inScratchFolder, onCluster, peakBytesOf } from "../harness/cluster.ts";
import { someOfOption } from "../harness/command.ts";
import { expectAtMost, inPercent, type Line, MACHINE, printFindings, target } from "../harness/report.ts";
import { geometricMean, median } from "../harness/statistics.ts";
import { timed, timedEach } from "../harness/timing.ts";
import { DUCKDB_VERSION, DuckDb } from "../peers/duckdb.ts";
import { runCommand } from "./command-line.ts";
import { writeWide } from "./file.ts";
import { EVERYDAY_QUERIES, FIELDS_SQL, NINE_QUERIES, OTHER_QUERIES } from "./workload.ts";

/** As multiples of DuckDB's times, but for the coordinator's share of a load and the disk beside the Parquet file. */
const MOST = { load: 1, meanQuery: 1.5, query: 4, everyday: 3, export: 3, coordinatorShare: 0.2, disk: 2 };
const REPEATS = 7;
const TOTALS = "SELECT COUNT(*), COUNT(DISTINCT object), MIN(id), MAX(id), SUM(field), SUM(ra), MAX(mjd) FROM D";

type Timing = [name: string, ms: number, theirMs: number, ratio: number];

interface Race {
  readonly session: Session;
  readonly cluster: LocalCluster;
  readonly peer: DuckDb;
}

export default new Command()
  .option("--rows <count>", "rows", wholeNumber(10), 4_000_000)
  .addOption(someOfOption("--formats <names...>", "the files to load; the queries follow Parquet", ["parquet", "csv"]))
  .action(({ rows, formats }: { rows: number; formats: string[] }) =>
    inScratchFolder(async (folder) => {
      print(`WIDE, ${rows} rows, beside ${DUCKDB_VERSION}; ${MACHINE}`);
      const lines: Line[] = [];
      for (const format of formats) {
        note(`running ${format}`);
        const file = await writeWide(folder, format, rows);
        await DuckDb.during((peer) =>
          onCluster(async (session, cluster, data) => {
            const race = { session, cluster, peer };
            lines.push(await load(race, file, format));
            if (format !== "parquet") return;
            const [ours, parquet] = [bytesOfFiles(data) / 1e6, statSync(file).size / 1e6];
            expectAtMost(ours / parquet, MOST.disk, "the disk, as a multiple of the Parquet file");
            lines.push(["on disk, and the Parquet file, MB", ours, parquet, ours / parquet]);
            for (const queries of [NINE_QUERIES, OTHER_QUERIES])
              lines.push(...withMean(await ask(race, queries, MOST.query)));
            await Promise.all([session.sql(FIELDS_SQL), peer.run(FIELDS_SQL)]);
            lines.push(...(await ask(race, EVERYDAY_QUERIES, MOST.everyday)));
            lines.push(await exportAll(race, folder));
          }),
        );
      }
      const columns = ["", "ours", "DuckDB", "ratio", "coordinator's processor time, %", "and peak, MB"];
      const filled = lines.map((line) => columns.map((_, i) => line[i] ?? ""));
      printFindings({ title: `In ms. A query's time is the median of ${REPEATS}.`, columns, rows: filled });
    }),
  );

/** To do the same work, DuckDB sorts by position, builds a unique index and checkpoints. */
async function load(race: Race, file: string, format: string): Promise<Line> {
  const { cluster, peer } = race;
  const theirMs = await timed(() =>
    peer.run(`CREATE TABLE D AS FROM ${quoted(file)} ORDER BY dec, ra; CREATE UNIQUE INDEX key ON D (id); CHECKPOINT`),
  );
  const command = ["load", "D", file, "--create", "--dims", "ra,dec", "--key", "id"];
  const { ms, coordinatorShare } = await runCommand(cluster, command);
  const [peakBytes] = await peakBytesOf(cluster);
  await compare(race, `the rows from ${format}`, TOTALS);
  expectAtMost(ms / theirMs, MOST.load, `loading ${format}, as a multiple of DuckDB's time`);
  expectAtMost(coordinatorShare, MOST.coordinatorShare, `the coordinator's share of loading ${format}`);
  return [`load ${format}`, ms, theirMs, ms / theirMs, inPercent(coordinatorShare), peakBytes / 1e6];
}

async function ask(race: Race, queries: Record<string, string>, most: number): Promise<Timing[]> {
  const { session, peer } = race;
  await session.sql("SET indexes.auto = false; ALTER ARRAY D SET LAYOUT POSITION");
  const lines: Timing[] = [];
  for (const [name, sql] of Object.entries(queries)) {
    await compare(race, name, sql);
    const ms = median(await timedEach(upTo(REPEATS), () => session.sql(sql)));
    const theirMs = median(await timedEach(upTo(REPEATS), () => peer.rowsOf(sql)));
    expectAtMost(ms / theirMs, most, `${name}, as a multiple of DuckDB's time`);
    lines.push([name, ms, theirMs, ms / theirMs]);
  }
  return lines;
}

function withMean(lines: readonly Timing[]): Line[] {
  const mean = geometricMean(lines.map(([, , , ratio]) => ratio));
  expectAtMost(mean, MOST.meanQuery, "the queries' geometric mean, as a multiple of DuckDB's");
  return [...lines, [`geometric mean of these ${lines.length}`, "", "", mean]];
}

async function exportAll({ cluster, peer }: Race, folder: string): Promise<Line> {
  const [ours, theirs] = ["ours", "theirs"].map((name) => join(folder, `${name}.parquet`));
  const theirMs = await timed(() => peer.run(`COPY D TO ${quoted(theirs)}`));
  const { ms } = await runCommand(cluster, ["sql", "SELECT * FROM D", "-o", ours]);
  const digestOf = async (source: string): Promise<string> =>
    String(
      await peer.rowsOf(`SELECT COUNT(*), SUM(hash(id, object, band, ra, dec, mjd, mag, err, field)) FROM ${source}`),
    );
  target((await digestOf(quoted(ours))) === (await digestOf("D")), "the export has other rows than were loaded");
  expectAtMost(ms / theirMs, MOST.export, "exporting, as a multiple of DuckDB's time");
  return ["export to Parquet", ms, theirMs, ms / theirMs];
}

async function compare({ session, peer }: Race, name: string, sql: string): Promise<void> {
  const [ours, theirs] = [(await session.sql(sql)).rows.flat(), (await peer.rowsOf(sql)).flat()];
  const isEqual = ours.length === theirs.length && ours.every((value, i) => isSame(value, theirs[i]));
  target(isEqual, `${name}: the answer differs from DuckDB's`);
}

/** Our sums are exact and DuckDB's are not. We print a float as its shortest digits. */
function isSame(ours: unknown, theirs: unknown): boolean {
  if (typeof ours !== "number" || typeof theirs !== "number") return String(ours) === String(theirs);
  return Math.fround(ours) === theirs || Math.abs(ours - theirs) <= 1e-10 * Math.abs(theirs);
}

function quoted(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}
