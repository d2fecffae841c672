/** Reading the folders of processes that may be down. It changes nothing, and needs no lock. */

import { readdir, stat } from "node:fs/promises";
import { basename, join, resolve } from "node:path";
import { byName } from "../../../shared/base/collections.ts";
import { fail, messageOf } from "../../../shared/base/errors.ts";
import { FileList } from "../../../shared/base/files/file-list.ts";
import { RecordFile } from "../../../shared/base/files/record-file.ts";
import { type Disk, readOnlyDisk } from "../../../shared/base/runtime/disk.ts";
import type { Finding } from "../../../shared/wire/protocol/doctor.ts";
import { CATALOG_FILE, type Catalog } from "../../catalog/index.ts";
import { finding } from "../causes.ts";
import { spaceOf } from "../checks/disks.ts";

/** Checksums are compared for this long, in the newest files first. */
const CHECKING_MS = 10_000;

export interface ProcessFolder {
  readonly id: string;
  readonly path: string;
  readonly names: readonly string[];
}

/** The folder of each process under `folder`, which may be a whole cluster's, or one coordinator's or node's. */
export async function processFolders(folder: string): Promise<ProcessFolder[]> {
  const read = async (id: string, path: string): Promise<ProcessFolder> => {
    return { id, path, names: await readdir(path).catch(() => []) };
  };
  const top = await read(basename(resolve(folder)), folder);
  if (top.names.some((name) => /^(catalog|identity|events\d.*)$/.test(name))) return [top];
  const ids = top.names.filter((name) => /^(coordinator|n\d+)$/.test(name)).sort(byName);
  if (ids.length === 0) fail("not_found", `${folder} holds no cluster`);
  return Promise.all(ids.map((id) => read(id, join(folder, id))));
}

/** What the files themselves show: disks without room, and data that is missing or damaged. */
export async function inspect(folder: string, folders: readonly ProcessFolder[], catalog: Catalog): Promise<Finding[]> {
  const deadlineMs = Date.now() + CHECKING_MS;
  const own = await Promise.all(folders.map((each) => inspectOne(each, deadlineMs)));
  if (folders[0].path === folder) return own.flat();
  const has = (id: string, pattern: RegExp): boolean =>
    folders.some((each) => each.id === id && each.names.some((name) => pattern.test(name)));
  const empty = catalog.nodes.filter((id, node) => catalog.runsOn(node).length > 0 && !has(id, /^runs-\d/));
  const missing = (id: string, evidence: string): Finding => finding("error", "damaged_file", id, evidence);
  const lost = empty.map((id) => missing(id, `the catalog has data on ${id}, but ${join(folder, id)} has none`));
  if (!has("coordinator", /^catalog$/) && folders.some(({ names }) => names.includes("identity")))
    lost.push(missing("coordinator", `${join(folder, "coordinator", CATALOG_FILE)} is missing`));
  return [...lost, ...own.flat()];
}

async function inspectOne({ id, path, names }: ProcessFolder, deadlineMs: number): Promise<Finding[]> {
  const disk = readOnlyDisk(path);
  const space = spaceOf({ id, ...(await disk.space?.().catch(() => undefined)) });
  const faults: string[] = [];
  const checked = names.filter((name) => /^(identity|runs-\d+)$/.test(name));
  const sizes = new Map<string, number>();
  for (const name of checked.sort().reverse()) {
    sizes.set(name, (await stat(disk.pathOf(name)).catch(() => undefined))?.size ?? 0);
    if (Date.now() < deadlineMs)
      await checkFile(disk, name, deadlineMs).catch((error) => faults.push(messageOf(error)));
  }
  const lack = await new FileList(disk, "runs-list").faultIn(sizes);
  if (lack) faults.push(lack);
  const damage = faults.length > 0 ? [finding("error", "damaged_file", id, faults.slice(0, 3).join("; "))] : [];
  return space ? [space, ...damage] : damage;
}

async function checkFile(disk: Disk, name: string, deadlineMs: number): Promise<void> {
  const file = await RecordFile.open(disk, name);
  try {
    const { places, damage } = await file.recover();
    if (damage) throw damage;
    for (const place of places) if (Date.now() < deadlineMs) await file.read(place);
  } finally {
    await file.close();
  }
}
