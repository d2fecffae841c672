import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { scratch, shell } from "../support/processes.ts";

test.runIf(process.platform === "linux")("commands work under ulimit -v, and keep their exit status", async () => {
  const cwd = scratch(onTestFinished);
  writeFileSync(join(cwd, "a.csv"), "x,y\n1,2\n3,4\n");
  const line = `ulimit -v 8000000; arrayview load A a.csv --create >/dev/null &&
    arrayview sql "SELECT SUM(x) AS s FROM A" --format csv && arrayview sql "SELECT nothing FROM A"`;
  const { status, stdout, stderr } = await shell(line, { cwd });
  expect([status, stdout]).toEqual([1, "s\n4\n"]);
  expect(stderr).toContain("nothing");
});
