import { fail } from "../shared/errors.ts";
import type { Disk } from "../shared/runtime/disk.ts";
import { RecordFile } from "../shared/storage/record-file.ts";

/** Whose data a node's folder holds. It keeps a mistyped option from joining the folder to a catalog that would empty it. */
export interface Identity {
  readonly node: string;
  readonly cluster: string;
}

const FILE_NAME = "identity";

/** The cluster that the folder belongs to, if it has joined one. */
export async function readCluster(disk: Disk, node: string): Promise<string | undefined> {
  const file = await RecordFile.open(disk, FILE_NAME);
  try {
    const [place] = await file.recover();
    if (!place) return undefined;
    const identity: Identity = JSON.parse(Buffer.from(await file.read(place)).toString());
    return identity.node === node
      ? identity.cluster
      : fail("conflict", `${file.path} belongs to node ${identity.node}, not ${node}`);
  } finally {
    await file.close();
  }
}

export async function writeIdentity(disk: Disk, identity: Identity): Promise<void> {
  const file = await RecordFile.open(disk, FILE_NAME);
  await file.append([Buffer.from(JSON.stringify(identity))]).finally(() => file.close());
}
