import { asArrayViewError, fail, messageOf } from "../../shared/base/errors.ts";
import { RecordFile } from "../../shared/base/files/record-file.ts";
import type { Disk } from "../../shared/base/runtime/disk.ts";

/**
 * Whose data a node's folder holds. It keeps a mistyped option from joining the folder to a catalog that would empty
 * it.
 */
export interface Identity {
  readonly node: string;
  readonly cluster: string;
}

const FILE_NAME = "identity";
const NEXT_FILE_NAME = "identity-next";

/** The cluster that the folder belongs to, if it has joined one. */
export async function readCluster(disk: Disk, node: string): Promise<string | undefined> {
  const [names, path] = [await disk.list(), disk.pathOf(FILE_NAME)];
  const refuse = (fault: string): never =>
    fail("corrupt", `${fault}; put it back or, if other nodes have copies of this one's data, empty the folder`);
  if (!names.includes(FILE_NAME))
    return names.some((name) => name.startsWith("runs-")) ? refuse(`${path} is missing`) : undefined;
  const read = await RecordFile.readJson<Identity>(disk, FILE_NAME).catch((error) => {
    if (asArrayViewError(error).code === "corrupt") refuse(messageOf(error));
    throw error;
  });
  const identity = read ?? refuse(`${path} is damaged`);
  return identity.node === node
    ? identity.cluster
    : fail("conflict", `${path} belongs to node ${identity.node}, not ${node}`);
}

export async function writeIdentity(disk: Disk, identity: Identity): Promise<void> {
  await RecordFile.write(disk, NEXT_FILE_NAME, [Buffer.from(JSON.stringify(identity))])
    .then(() => disk.rename(NEXT_FILE_NAME, FILE_NAME))
    .catch((error) => fail("unavailable", `cannot make ${disk.pathOf(FILE_NAME)}: ${messageOf(error)}`));
}

/** For a node that is retired. Its identity stays, so that a supervisor which starts it again does not make it join. */
export async function removeData(disk: Disk): Promise<void> {
  for (const name of (await disk.list()).filter((each) => /^([a-z]+-(\d{9}|list)|witness|catalog-copy.*)$/.test(each)))
    await disk
      .remove(name)
      .catch((error) => fail("unavailable", `cannot remove ${disk.pathOf(name)}: ${messageOf(error)}`));
}
