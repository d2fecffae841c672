import { must } from "../../shared/errors.ts";
import { NO_JOB } from "../../shared/transport/rpc.ts";
import type { Context } from "../context.ts";
import type { Member, Members } from "./members.ts";

/** Brings each node that has restarted or fallen silent back to the committed catalog, and notes the view chunks that it lost. */
export async function rejoinNodes(members: Members, context: Context): Promise<void> {
  const all = context.catalog.nodes.map((id) => must(members.find(id), `node ${id}`));
  const returning = all.filter((member) => !member.joined);
  if (returning.length === 0) return;
  await Promise.all([
    ...returning.map((member) => reset(member, all.indexOf(member), members, context)),
    ...all.map(({ address }) =>
      members.rpc.call(
        address,
        "setPeers",
        all.map((peer) => peer.address),
        NO_JOB,
      ),
    ),
  ]);
  context.lostViews.retry();
  for (const member of returning) member.joined = true;
}

async function reset(
  member: Member,
  self: number,
  members: Members,
  { catalog, replicas, lostViews, nextId }: Context,
): Promise<void> {
  const viewChunks = [...catalog.folds.values()].flatMap((fold) =>
    [...fold.chunks.values()].filter(({ home }) => home === self).map((chunk) => ({ fold, chunk })),
  );
  const request = {
    cluster: must(catalog.cluster, "the cluster's id"),
    self,
    firstJob: nextId(),
    runs: catalog.runsOn(self),
    checkpoints: viewChunks.flatMap(({ chunk: { copy, checkpoint } }) =>
      checkpoint === undefined ? [] : [{ copy, checkpoint }],
    ),
  };
  const restored = new Set((await members.rpc.call(member.address, "reset", request, NO_JOB)).restored);
  replicas.clear(self);
  for (const { fold, chunk } of viewChunks) if (!restored.has(chunk.copy)) lostViews.add(fold.id, chunk.id);
}
