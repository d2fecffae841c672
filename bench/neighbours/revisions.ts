import { join } from "node:path";
import { sumOf } from "../../shared/base/collections.ts";
import { tableOfRows } from "../../shared/data/columns/table.ts";
import { onCluster } from "../harness/cluster.ts";
import { type Findings, target } from "../harness/report.ts";
import { median } from "../harness/statistics.ts";
import { timed } from "../harness/timing.ts";
import { readNumbers } from "../workloads/arrayview.ts";
import { createQuakes, QUAKE_COLUMNS, rowOf } from "../workloads/quake-model.ts";
import { readRevisions } from "../workloads/socal.ts";
import { askPeer, CLOSE_DEGREES, differences } from "./peer.ts";

const LINK_DEGREES = 0.0091;
const JOIN = "FROM quakes a SIMILARITY JOIN quakes b ON a.lon = b.lon AND a.lat = b.lat";
const SET_UP = `SET chunk.max_rows = 2000; ${createQuakes("quakes").array};
  CREATE ARRAY VIEW swarms AS SELECT a.evid, CLUSTER_MIN(a.evid) AS swarm ${JOIN} WITH SHAPE SPHERE(${LINK_DEGREES} deg) GROUP BY a.evid;
  CREATE ARRAY VIEW closest AS SELECT a.evid, DISTANCE(a, b) AS degrees ${JOIN} AND a.evid <> b.evid WITH SHAPE SPHERE(* deg) NEAREST 1`;
const QUERY = "SELECT s.evid, swarm, degrees FROM swarms s JOIN closest c ON s.evid = c.evid ORDER BY s.evid";

/** Compares a view of clusters and one of nearest neighbours with SciPy's, after every revision. */
export async function revisions({ data }: { readonly data: string }): Promise<Findings> {
  const all = readRevisions({ data: join(data, "geo"), revisions: Infinity });
  const changes = all.flatMap((own, i) =>
    own.map(({ op, quake }) => [i, Number(op === "delete"), quake.evid, quake.lon, quake.lat]),
  );
  const { values } = await askPeer("revisions", tableOfRows(Array(5).fill("double"), changes), {
    degrees: LINK_DEGREES,
  });
  const batchMs: number[] = [];
  let [compared, wrong] = [0, 0];
  await onCluster(async (session) => {
    await session.sql(SET_UP);
    for (const revision of all) {
      const body = [`op,${QUAKE_COLUMNS}`, ...revision.map(({ op, quake }) => [op, ...rowOf(quake)])].join("\n");
      batchMs.push(
        await timed(() => session.batch("quakes", [Buffer.from(body)], { mode: "changes", type: "text/csv" })),
      );
      const columns = await readNumbers(session, QUERY);
      const rows = columns[0].length;
      wrong += sumOf(columns.keys(), (i) => differences(columns[i], values, 3 * compared + i * rows, CLOSE_DEGREES));
      compared += rows;
    }
  });
  target(wrong === 0 && 3 * compared === values.length, "the views differ from SciPy's answers");
  return {
    title: "Earthquake revisions: clusters within about 1 km, and the nearest event",
    columns: ["revisions", "rows compared", "values that differ", "median batch, ms"],
    rows: [[all.length, compared, wrong, median(batchMs)]],
  };
}
