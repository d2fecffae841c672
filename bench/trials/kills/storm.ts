/** Kills processes at random under the checked workload, while the launcher starts them again. */

import { print } from "../../../cli/terminal.ts";
import type { Session } from "../../../client/session.ts";
import type { Child } from "../../../launcher/child.ts";
import type { LocalCluster } from "../../../launcher/local-cluster.ts";
import { must } from "../../../shared/base/errors.ts";
import { type Random, randomInteger, seededRandom } from "../../../shared/base/runtime/random.ts";
import { seconds, target } from "../../harness/report.ts";
import { median } from "../../harness/statistics.ts";
import { pause, until, untilWhole } from "../../harness/trial.ts";
import type { Load } from "../load.ts";
import { NODES, onSupervisedCluster } from "../supervised.ts";

const SHARE_OF_SEVERAL = 0.2;
const SHARE_OF_FOLLOW_UPS = 0.25;
/** About as long as a process takes to start and the cluster to regroup. */
const RECOVERY_MS = 1500;
const MOST_BATCHES_BETWEEN = 24;

/** Runs some clients, and checks what they are told. */
export type Clients = (session: Session, meanwhile: (load: Load) => Promise<void>) => Promise<void>;

export function storm(clients: Clients, replicas: number, kills: number, seed: number): Promise<void> {
  return onSupervisedCluster(replicas, async ({ session, cluster, deaths }) => {
    await clients(session, async (load) => {
      await new Killer(cluster, load, seededRandom(seed)).run(kills);
      await untilWhole(session, NODES.length);
    });
    for (const why of deaths) target(why.endsWith("SIGKILL"), `a process ended by itself: ${why}`);
  });
}

class Killer {
  private readonly killed = new Set<Child>();
  private readonly counts = { coordinator: 0, amidBatch: 0, inRecovery: 0, together: 0 };
  /** How many batches had been acknowledged at the last kill. */
  private acknowledged = -1;

  constructor(
    private readonly cluster: LocalCluster,
    private readonly workload: Load,
    private readonly random: Random,
  ) {}

  async run(kills: number): Promise<void> {
    const { workload, random, killed, counts } = this;
    const startMs = performance.now();
    while (killed.size < kills) {
      await (killed.size > 0 && random() < SHARE_OF_FOLLOW_UPS ? pause(random() * RECOVERY_MS) : this.midstOfBatch());
      const wanted = random() < SHARE_OF_SEVERAL ? 2 + randomInteger(random, NODES.length) : 1;
      await this.strike(Math.min(wanted, kills - killed.size));
    }
    const { batchMs } = await workload.gapsSince(startMs);
    print(
      `${killed.size} kills in ${seconds(performance.now() - startMs)} s: ${counts.coordinator} of the coordinator, ` +
        `${counts.amidBatch} in the midst of a batch, ${counts.inRecovery} during a recovery, ${counts.together} ` +
        `together with others. The longest gap in batches was ${seconds(batchMs)} s.`,
    );
    target(counts.amidBatch >= kills / 4, "too few kills met a batch under way to prove anything");
  }

  private async midstOfBatch(): Promise<void> {
    const { workload, random } = this;
    await workload.batchesPass(2 + randomInteger(random, MOST_BATCHES_BETWEEN));
    await pause(2 * random() * median(workload.acknowledgements.slice(-50).map(({ tookMs }) => tookMs)));
  }

  private async strike(count: number): Promise<void> {
    const { cluster, workload, killed, counts } = this;
    // The victims are drawn without regard to which processes are alive, so that they do not depend on timing.
    const places = cluster.processes.map((_, place) => ({ place, lot: this.random() })).sort((a, b) => a.lot - b.lot);
    const victims = (): Child[] => places.slice(0, count).map(({ place }) => cluster.processes[place]);
    await until("the victims run again", () => victims().every((child) => !killed.has(child)), 5);
    for (const child of victims()) {
      process.kill(must(child.pid, `the pid of ${child.name}`), "SIGKILL");
      killed.add(child);
      if (child === cluster.processes[0]) counts.coordinator++;
    }
    // One acknowledgement may have been on its way at the last kill, so it takes two to show a recovery.
    if (workload.acknowledgements.length < this.acknowledged + 2) counts.inRecovery += count;
    else if (workload.isSending) counts.amidBatch += count;
    if (count > 1) counts.together += count;
    this.acknowledged = workload.acknowledgements.length;
  }
}
