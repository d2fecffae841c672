import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { scratch, up } from "../support/processes.ts";
import { hasPandas, PYTHON } from "../support/python.ts";

test.skipIf(!hasPandas)(
  "the Python example sends a DataFrame, and reads its view back with every id intact",
  async () => {
    const running = await up(scratch(onTestFinished));
    onTestFinished(() => running.stop());
    const example = fileURLToPath(new URL("../../examples/dataframe.py", import.meta.url));
    const { stdout } = await promisify(execFile)(PYTHON, [example, running.url]);
    expect(stdout.trim().split("\n")).toEqual([
      "loaded 3 rows",
      "id,band,times,first_seen,brightest",
      "1222175234515015001,g,2,2020-05-07 04:10:00+00:00,18.9",
      "1222175234515015002,r,2,2020-05-07 04:10:00+00:00,18.9",
      "1222175234515015003,g,1,2020-05-08 07:00:00+00:00,",
    ]);
  },
);
