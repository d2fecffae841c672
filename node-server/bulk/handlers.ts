import type { BulkApi } from "../../shared/wire/protocol/bulk.ts";
import type { Handlers } from "../../shared/wire/transport/rpc.ts";
import type { Jobs } from "../jobs/index.ts";
import type { RunStore } from "../storage/index.ts";
import { dealBlock } from "./deal.ts";
import { loadOf } from "./load.ts";
import { storeDealt } from "./store.ts";

/** `compact` frees the files of what has been let go. A load spills all its rows twice, and must not keep both. */
export function bulkHandlers(jobs: Jobs, runs: RunStore, compact: () => void): Handlers<BulkApi> {
  return {
    stage({ block, ...staged }, id) {
      const job = jobs.get(id);
      loadOf(job).keepStaged(block, staged);
      return job.makeRoom();
    },
    // A node that joined after the rows were staged has none of them, and does not know that job.
    beginDeal: (plan, id) => loadOf(jobs.get(id)).begin(plan, loadOf(jobs.find(plan.stagedBy) ?? jobs.get(id))),
    deal: (request, id) => dealBlock(request, jobs.get(id)).finally(compact),
    takeDealt(packets, id) {
      const job = jobs.get(id);
      // Each is copied out of the message, so that it takes no more memory than it is charged.
      for (const packet of packets) loadOf(job).keepPacket({ ...packet, rows: new Uint8Array(packet.rows) });
      return job.makeRoom();
    },
    storeDealt: (request, id) => storeDealt(request, runs, jobs.get(id)).finally(compact),
  };
}
