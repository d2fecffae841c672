/** Tests the simulator: plants one bug at a time in a copy of the built product, and runs seeds until one fails. */
import { cp, mkdtemp, readFile, rm, symlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { print } from "../cli/terminal.ts";
import { BUGS, type Bug } from "./bugs.ts";
import type { Outcome } from "./simulate.ts";

const BUILT = fileURLToPath(new URL("..", import.meta.url));
const MOST_SEEDS = 2000;

async function hunt([file, right, wrong]: Bug, folder: string): Promise<Outcome | undefined> {
  await cp(BUILT, join(folder, "dist"), { recursive: true });
  for (const name of ["package.json", "node_modules"]) await symlink(join(BUILT, "..", name), join(folder, name));
  const path = join(folder, "dist", file);
  const code = await readFile(path, "utf8");
  if (!right.test(code)) throw new Error(`${file} no longer has ${right}`);
  await writeFile(path, code.replace(right, wrong));
  const copy = pathToFileURL(join(folder, "dist/simulator/simulate.js"));
  const planted: typeof import("./simulate.ts") = await import(copy.href);
  for (let seed = 1; seed <= MOST_SEEDS; seed++) {
    const outcome = await planted.simulate(seed);
    if (outcome.failure !== undefined) return outcome;
  }
  return undefined;
}

for (const [name, bug] of Object.entries(BUGS).filter(([each]) => each.includes(process.argv[2] ?? ""))) {
  const folder = await mkdtemp(join(tmpdir(), "arrayview-planted-"));
  const caught = await hunt(bug, folder).finally(() => rm(folder, { recursive: true }));
  if (caught) print(`${name}: caught by seed ${caught.seed}\n    ${caught.failure?.split("\n")[0].slice(0, 150)}`);
  else print(`${name}: MISSED by ${MOST_SEEDS} seeds`);
  if (!caught) process.exitCode = 1;
}
