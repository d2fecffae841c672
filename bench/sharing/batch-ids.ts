/** Restores a backup that holds very many batch ids, and starts the cluster again. */

import { Session } from "../../client/session.ts";
import { BACKUP_TYPE, BackupWriter } from "../../formats/backup/records.ts";
import { LocalCluster } from "../../launcher/local-cluster.ts";
import { upTo } from "../../shared/base/collections.ts";
import type { ArraySchema } from "../../shared/data/schema.ts";
import type { BatchResult } from "../../shared/wire/protocol/api.ts";
import { onCluster, peakBytesOf } from "../harness/cluster.ts";
import { type Findings, seconds, target } from "../harness/report.ts";
import { timed } from "../harness/timing.ts";

const [ARRAYS, IDS_EACH, IDS_PER_PART] = [10, 100_000, 1000];
const SCHEMA: ArraySchema = {
  dimensions: [{ name: "x", type: "int64", low: null, high: null, chunkLength: null }],
  attributes: [],
  identity: { kind: "position" },
};

export function ids(): Promise<Findings> {
  return onCluster(async (session, cluster, folder) => {
    await session.sql("CREATE ARRAY sample <> [x]");
    const body = { type: "text/csv", parts: ["x\n1\n"] };
    const result: BatchResult = await session.http.json({ path: "/v1/arrays/sample/batches", body });
    await session.sql("DROP ARRAY sample");
    const restoreMs = await timed(() =>
      session.http.json({ path: "/v1/restore", body: { type: BACKUP_TYPE, parts: backupOf(result) } }),
    );
    const [peak] = await peakBytesOf(cluster);
    await cluster.stop();

    const startMs = performance.now();
    const again = await LocalCluster.start(folder, { logLevel: "warn" });
    const row = [ARRAYS * IDS_EACH, seconds(restoreMs), peak / 2 ** 20, seconds(performance.now() - startMs)];
    const later = new Session(again.url, again);
    const last = await later.http
      .json<BatchResult>({ path: `/v1/arrays/a${ARRAYS - 1}/batches/${IDS_EACH - 1}` })
      .finally(() => later.close());
    target(last.version === result.version, "the last id is not remembered");
    return {
      title: "A backup of batch ids",
      columns: ["ids", "restore, s", "the coordinator's peak, MB", "start, s"],
      rows: [row],
    };
  });
}

function* backupOf(result: BatchResult): Generator<Uint8Array> {
  const writer = new BackupWriter();
  yield writer.header();
  for (const array of upTo(ARRAYS)) {
    yield writer.entry({ kind: "array", name: `a${array}`, schema: SCHEMA });
    for (let from = 0; from < IDS_EACH; from += IDS_PER_PART) {
      const batches = upTo(IDS_PER_PART).map((i) => ({
        kind: "batch" as const,
        id: `${from + i}`,
        hash: "h".repeat(43),
        result,
      }));
      yield Buffer.concat(batches.map((batch) => writer.entry(batch)));
    }
  }
  yield writer.entry({ kind: "end", summary: { version: result.version, arrays: ARRAYS, views: 0, rows: 0 } });
}
