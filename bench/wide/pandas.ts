/** WIDE from and to pandas, beside the command line's load and export of Parquet. */

import { execFile } from "node:child_process";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { Command } from "commander";
import { wholeNumber } from "../../cli/options.ts";
import { inScratchFolder, onCluster } from "../harness/cluster.ts";
import { expectAtMost, MACHINE, printFindings } from "../harness/report.ts";
import { pythonWith } from "../peers/python.ts";
import { runCommand } from "./command-line.ts";
import { writeWide } from "./file.ts";

const MOST_RATIO = 1.3;
const ROOT = fileURLToPath(new URL("../../..", import.meta.url));

export default new Command()
  .option("--rows <count>", "rows", wholeNumber(10), 4_000_000)
  .action(({ rows }: { rows: number }) =>
    inScratchFolder(async (folder) => {
      const file = await writeWide(folder, "parquet", rows);
      const commands = await onCluster(async (_, cluster) => [
        await runCommand(cluster, ["load", "D", file, "--create", "--dims", "ra,dec", "--key", "id"]),
        await runCommand(cluster, ["sql", "SELECT * FROM D", "-o", join(folder, "back.parquet")]),
      ]);
      const { stdout } = await onCluster((_, { url }) =>
        promisify(execFile)(pythonWith("pandas") ?? "python3", [join(ROOT, "bench/wide/frames.py"), url, file], {
          env: { ...process.env, PYTHONPATH: join(ROOT, "python") },
        }),
      );
      const lines = ["loading", "reading"].map((name, i) => {
        const [ms, theirMs] = [Number(JSON.parse(stdout)[i]), commands[i].ms];
        expectAtMost(ms / theirMs, MOST_RATIO, `${name}, as a multiple of the command line's time`);
        return [name, ms, theirMs, ms / theirMs];
      });
      printFindings({ title: `In ms; ${MACHINE}`, columns: ["", "pandas", "command line", "ratio"], rows: lines });
    }),
  );
