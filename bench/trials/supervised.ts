import type { Session } from "../../client/session.ts";
import type { LocalCluster } from "../../launcher/local-cluster.ts";
import { onCluster } from "../harness/cluster.ts";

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
  const deaths: string[] = [];
  const options = { nodes: NODES.length, replicas, logLevel: "error", onRestart: (why: string) => deaths.push(why) };
  return onCluster((session, cluster, folder) => work({ session, cluster, folder, deaths }), options);
}
