import { Session } from "../../client/session.ts";
import { LocalCluster } from "../../launcher/local-cluster.ts";
import { inScratchFolder } from "../harness/cluster.ts";

export interface Supervised {
  readonly session: Session;
  readonly cluster: LocalCluster;
  readonly folder: string;
  /** Why each process that has been started again had ended. */
  readonly deaths: readonly string[];
}

export const NODES = ["n1", "n2", "n3"];

/** Runs `work` against a new cluster that is kept alive as `arrayview up` does it. */
export function onSupervisedCluster(replicas: number, work: (on: Supervised) => Promise<void>): Promise<void> {
  return inScratchFolder(async (folder) => {
    const deaths: string[] = [];
    const onRestart = (why: string): number => deaths.push(why);
    const cluster = await LocalCluster.start(folder, { nodes: NODES.length, replicas, logLevel: "error", onRestart });
    const session = new Session(cluster.url, cluster);
    await work({ session, cluster, folder, deaths }).finally(() => session.close());
  });
}
