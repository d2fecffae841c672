import { fail, messageOf } from "../shared/errors.ts";
import type { Disk } from "../shared/runtime/disk.ts";
import { RecordFile } from "../shared/storage/record-file.ts";

/** Whose data a node's folder holds. It keeps a mistyped option from joining the folder to a catalog that would empty it. */
export interface Identity {
  readonly node: string;
  readonly cluster: string;
}

const FILE_NAME = "identity";
const NEXT_FILE_NAME = "identity-next";

/** The cluster that the folder belongs to, if it has joined one. */
export async function readCluster(disk: Disk, node: string): Promise<string | undefined> {
  const names = await disk.list();
  if (!names.includes(FILE_NAME)) {
    if (names.some((name) => name.startsWith("runs-")))
      fail("corrupt", `${disk.pathOf(FILE_NAME)} is missing, though the folder holds data`);
    return undefined;
  }
  const file = await RecordFile.open(disk, FILE_NAME);
  try {
    const [place = fail("corrupt", `${file.path} is damaged`)] = (await file.recover()).places;
    const identity: Identity = JSON.parse(Buffer.from(await file.read(place)).toString());
    return identity.node === node
      ? identity.cluster
      : fail("conflict", `${file.path} belongs to node ${identity.node}, not ${node}`);
  } finally {
    await file.close();
  }
}

export async function writeIdentity(disk: Disk, identity: Identity): Promise<void> {
  await RecordFile.write(disk, NEXT_FILE_NAME, [Buffer.from(JSON.stringify(identity))])
    .then(() => disk.rename(NEXT_FILE_NAME, FILE_NAME))
    .catch((error) => fail("unavailable", `cannot make ${disk.pathOf(FILE_NAME)}: ${messageOf(error)}`));
}

/** For a node that is retired. Its identity stays, so that a supervisor which starts it again does not make it join. */
export async function removeData(disk: Disk): Promise<void> {
  for (const name of (await disk.list()).filter((each) => /^([a-z]+-(\d{9}|list)|witness)$/.test(each)))
    await disk
      .remove(name)
      .catch((error) => fail("unavailable", `cannot remove ${disk.pathOf(name)}: ${messageOf(error)}`));
}
