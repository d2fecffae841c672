/** A million rows of WIDE through psycopg, from arrayview and from PostgreSQL. */

import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { Command } from "commander";
import { wholeNumber } from "../../cli/options.ts";
import { must } from "../../shared/base/errors.ts";
import { inScratchFolder, onCluster } from "../harness/cluster.ts";
import { expectAtMost, MACHINE, printFindings } from "../harness/report.ts";
import { freePort, PostgresServer } from "../peers/postgres-server.ts";
import { pythonWith } from "../peers/python.ts";
import { writeWide } from "./file.ts";

const MOST_RATIO = 2;
const SCRIPT = fileURLToPath(new URL("../../../bench/wide/through_psycopg.py", import.meta.url));

export default new Command()
  .option("--rows <count>", "rows", wholeNumber(10), 1_000_000)
  .action(({ rows }: { rows: number }) =>
    inScratchFolder(async (folder) => {
      const file = await writeWide(folder, "csv", rows);
      const postgres = new PostgresServer(await freePort(), { shared_buffers: "1GB" });
      const { stdout } = await onCluster(async (session) => {
        await postgres.start();
        const urls = [must((await session.status()).postgres, "the protocol's URL"), postgres.url("postgres")];
        return promisify(execFile)(pythonWith("psycopg") ?? "python3", [SCRIPT, file, ...urls]);
      }).finally(() => postgres.remove());
      const lines = Object.entries<number[]>(JSON.parse(stdout)).map(([name, [ms, theirMs]]) => {
        if (name.startsWith("SELECT *"))
          expectAtMost(ms / theirMs, MOST_RATIO, `${name}, as a multiple of PostgreSQL's time`);
        return [name, ms, theirMs, ms / theirMs];
      });
      printFindings({
        title: `Medians of three, in ms; ${MACHINE}`,
        columns: ["", "arrayview", "PostgreSQL", "ratio"],
        rows: lines,
      });
    }),
  );
