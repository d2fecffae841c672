/** Tests the simulator: plants one bug at a time in a copy of the built product, and runs seeds until one fails. */
import { cp, mkdtemp, readFile, rm, symlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { print } from "../cli/terminal.ts";
import type { Outcome } from "./simulate.ts";

const BUILT = fileURLToPath(new URL("..", import.meta.url));
const MOST_SEEDS = 2000;

const BUGS: Record<string, readonly [file: string, right: RegExp, wrong: string]> = {
  "a write is not synced": [
    "shared/storage/record-file.js",
    /(this\.size, parts\);\s+)await this\.file\.sync\(\);/,
    "$1",
  ],
  "a batch's id is not looked up": ["coordinator/batch/batch.js", /if \(earlier\)/, "if (false)"],
  "a run is collected while a reader needs it": ["coordinator/cluster/garbage.js", /this\.readers\.add\(reader\);/, ""],
  "a repeated message is delivered again": [
    "shared/transport/links.js",
    /if \(packet\.kind === "message" && packet\.number >= inbox\.next\)/,
    'if (packet.kind === "message" && packet.number < inbox.next) deliver(packet.message, from, bytes); else if (packet.kind === "message")',
  ],
  "a mirror is not sent a chunk's new runs": ["coordinator/cluster/mirrors.js", /\? fresh :/, "? [] :"],
  "a reset keeps what an unfinished job did": ["node-server/job.js", /isSealed && id <= lastCommitted/, "true"],
  "a reset undoes the job that committed last": ["node-server/job.js", /isSealed && id <= lastCommitted/, "false"],
  "a record's checksum is not compared": ["shared/storage/record-file.js", /crc32\(payload\) === checksum/, "true"],
  "a split forgets that its view chunk is lost": [
    "coordinator/chunks/rewrite.js",
    /view\.put\(lostViewChunk\(id\)\)/,
    "",
  ],
  "a view's index outlives a change to its chunk": [
    "coordinator/indexes/snapshot-site.js",
    /named\.delete\(chunk\);/,
    ";",
  ],
  "an index leads to deleted rows": ["node-server/indexes/seek.js", /dead === null \|\| dead\[row\] === 0/, "true"],
  "chunks that are joined forget whose rows were deleted": ["node-server/batch/rewrite.js", /place \+ offset/, "place"],
  "a coordinator that is fenced off still reads": ["coordinator/database.js", /await this\.log\.confirm\?\.\(\);/, ""],
};

async function hunt([file, right, wrong]: (typeof BUGS)[string], folder: string): Promise<Outcome | undefined> {
  await cp(BUILT, join(folder, "dist"), { recursive: true });
  await writeFile(join(folder, "package.json"), '{"type": "module"}');
  await symlink(join(BUILT, "..", "node_modules"), join(folder, "node_modules"));
  const path = join(folder, "dist", file);
  const code = await readFile(path, "utf8");
  if (!right.test(code)) throw new Error(`${file} no longer has ${right}`);
  await writeFile(path, code.replace(right, wrong));
  const planted: typeof import("./simulate.ts") = await import(
    pathToFileURL(join(folder, "dist/simulator/simulate.js")).href
  );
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
