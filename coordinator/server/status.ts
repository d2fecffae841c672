import { byName, sumOf } from "../../shared/base/collections.ts";
import type { Status } from "../../shared/wire/protocol/api.ts";
import { bytesOfChunk, type Chunk, liveRowsOf, settingsOf } from "../catalog/index.ts";
import type { Database } from "../storage/index.ts";

/** The status asks no node, so it is there even while a node is down. Key directories count towards bytes only. */
export function statusOf(
  { context: { catalog, builds }, members }: Database,
  recent: Pick<Status, "indexes" | "layouts" | "batches" | "postgres">,
): Status {
  const chunksOf = (id: number | undefined): Chunk[] =>
    id === undefined ? [] : [...catalog.array(id).chunks.values()];
  const arrays = [...catalog.arrays.values()].flatMap(({ id, name, directory }) =>
    name === undefined ? [] : { name, chunks: chunksOf(id), hidden: chunksOf(directory) },
  );
  const sizeOf = (chunks: readonly Chunk[], hidden: readonly Chunk[]): Record<"chunks" | "rows" | "bytes", number> => ({
    chunks: chunks.length,
    rows: sumOf(chunks, liveRowsOf),
    bytes: sumOf([...chunks, ...hidden], bytesOfChunk),
  });
  const replicas = settingsOf(catalog)["cluster.replicas"];
  const ids = [...catalog.nodeStates].flatMap(([id, state]) => (state === "retired" ? [] : id)).sort(byName);
  return {
    version: catalog.version,
    replicas,
    runsToCopy: catalog.runsShortOf(replicas).length,
    viewChunksToRecompute: sumOf(catalog.aggregations.values(), ({ lost }) => lost.size),
    nodes: ids.map((id) => {
      const [member, node] = [members.find(id), catalog.nodes.indexOf(id)];
      const own = (kind: "chunks" | "hidden"): Chunk[] =>
        arrays.flatMap((array) => array[kind].filter(({ home }) => home === node));
      return {
        id,
        pid: member?.pid ?? null,
        state: node >= 0 && member?.joinedAt !== undefined ? "up" : "down",
        address: member?.address ?? null,
        ...sizeOf(own("chunks"), own("hidden")),
        mirroredBytes: sumOf(arrays, ({ chunks, hidden }) =>
          sumOf([...chunks, ...hidden], (chunk) => (chunk.mirrors?.includes(node) ? bytesOfChunk(chunk) : 0)),
        ),
        damagedRuns: member?.damagedRuns ?? 0,
      };
    }),
    arrays: arrays.map(({ name, chunks, hidden }) => ({ name, ...sizeOf(chunks, hidden) })),
    views: catalog.namedViews.map(({ name, reads, stages }) => ({
      name,
      arrays: reads.map(({ id }) => (catalog.views.get(id) ?? catalog.array(id)).name ?? ""),
      chunks: sumOf(stages, (id) => (catalog.aggregations.get(id) ?? catalog.array(id)).chunks.size),
    })),
    builds: builds.progressIn(catalog),
    ...recent,
  };
}
