/** Tycho-2: each star's nearest neighbour beside `cKDTree`, and its HEALPix cell beside healpy. */
import type { Session } from "../../client/session.ts";
import { toArrowStream } from "../../formats/arrow/to-arrow.ts";
import { pickColumns, type Table } from "../../shared/data/columns/table.ts";
import { onCluster } from "../harness/cluster.ts";
import { hasItsFile } from "../harness/data.ts";
import { expectAtMost, type Findings, type Line, skip, target } from "../harness/report.ts";
import { mean, median } from "../harness/statistics.ts";
import { timed } from "../harness/timing.ts";
import { loadAndBuild, readNumbers, sendBatches } from "../workloads/arrayview.ts";
import { tycho2 } from "../workloads/real.ts";
import type { Input, Size, Workload } from "../workloads/workload.ts";
import { askPeer, CLOSE_DEGREES, differences } from "./peer.ts";

type Options = Size & { readonly data: string };

const RUNS = 3;
/** It holds the nearest neighbour of 99 stars in 100. */
const TIGHT = "SPHERE(0.2 deg)";
const ORDERS = [0, 5, 12, 20, 29];

const nearestWithin = (shape: string): string => `SELECT a.id, b.id AS other, DISTANCE(a, b) AS degrees
  FROM stars a SIMILARITY JOIN stars b ON a.ra = b.ra AND a.dec = b.dec AND a.id <> b.id WITH SHAPE ${shape} NEAREST 1`;
const ANYWHERE = nearestWithin("SPHERE(* deg)");

/** The stars are loaded anew for each run, so that we build our trees too. */
export function nearest(options: Options): Promise<Findings> {
  return onStars(options, async (session, stars, load) => {
    const query = `SELECT COUNT(other), MAX(degrees) FROM (${ANYWHERE}) n`;
    const times: number[] = [];
    const answers = [];
    for (let run = 0; run < RUNS; run++) {
      await load();
      times.push(await timed(() => session.sql(query)));
      answers.push(await askPeer("nearest", stars));
    }
    const ms = median(times);
    const peerMs = median(answers.map((answer) => answer.ms));
    const buildMs = await timed(() => session.sql(`CREATE ARRAY VIEW closest AS ${ANYWHERE}`));
    const [, degrees] = await readNumbers(session, "SELECT id, degrees FROM closest ORDER BY id");
    const wrong = differences(degrees, byId(answers[0].values, stars.length, 1), 0, CLOSE_DEGREES);
    target(wrong === 0 && degrees.length === stars.length, "the nearest neighbours differ from cKDTree's");
    expectAtMost(ms / peerMs, 1, "the query, over building and querying a cKDTree");
    return {
      title: `The nearest neighbour of each of ${stars.length} stars`,
      columns: ["query, ms", "cKDTree, ms", "ratio", "as a view, ms", "differ"],
      rows: [[ms, peerMs, ms / peerMs, buildMs, wrong]],
    };
  });
}

export async function batches(options: Options): Promise<Findings> {
  const { workload, input } = await read(options);
  const rows: Line[] = [];
  for (const select of [nearestWithin(TIGHT), ANYWHERE])
    await onCluster(async (session) => {
      const createView = `CREATE ARRAY VIEW closest AS ${select}`;
      const buildMs = await loadAndBuild(session, { ...workload, createView }, [input.rowsAfter(0)]);
      const { batchMs } = await sendBatches(session, workload, input.batches);
      const [{ differences: wrong }] = await session.verify("closest");
      target(wrong === 0, "a view differs from its query");
      rows.push([/SPHERE\S+ deg./.exec(select)?.[0] ?? "", buildMs, mean(batchMs)]);
    });
  expectAtMost(Number(rows[1][2]) / Number(rows[0][2]), 2, "a batch with no radius, over one with a tight radius");
  return { title: `Batches of ${options.batchRows} stars`, columns: ["shape", "build, ms", "mean batch, ms"], rows };
}

export function healpix(options: Options): Promise<Findings> {
  return onStars(options, async (session, stars, load) => {
    const rows: Line[] = [];
    await load();
    for (const order of ORDERS) {
      const { values } = await askPeer("healpix", stars, { order });
      const cells = `SELECT id, HEALPIX(${order}, ra, dec) AS cell FROM stars`;
      const [high, low] = await readNumbers(
        session,
        `SELECT (cell - cell % 1073741824) / 1073741824 AS high, cell % 1073741824 AS low FROM (${cells}) c ORDER BY id`,
      );
      const wrong =
        differences(high, byId(values, stars.length, 1), 0) + differences(low, byId(values, stars.length, 2), 0);
      target(wrong === 0 && low.length === stars.length, `HEALPIX differs from healpy at order ${order}`);
      rows.push([order, low.length, wrong]);
    }
    return { title: "HEALPIX beside healpy", columns: ["order", "stars", "differ"], rows };
  });
}

async function read(options: Options): Promise<{ workload: Workload; input: Input }> {
  const workload = tycho2(options.data);
  if (!hasItsFile(workload)) skip("it needs Tycho-2");
  return { workload, input: await workload.input(options) };
}

/** `work` gets the stars' positions and ids. */
async function onStars(
  options: Options,
  work: (session: Session, stars: Table, load: () => Promise<void>) => Promise<Findings>,
): Promise<Findings> {
  const { workload, input } = await read(options);
  const stars = input.rowsAfter(input.batches.length);
  return onCluster(async (session) => {
    return work(session, pickColumns(stars, [0, 1, 2]), async () => {
      await session.sql(`DROP ARRAY IF EXISTS stars; ${workload.createArray}`);
      await session.batch(workload.array, [toArrowStream(workload.fields, stars)]);
    });
  });
}

/** One of the peer's columns, in the order of its first, which has the ids from 1. */
function byId(values: Float64Array, length: number, column: number): Float64Array {
  const ordered = new Float64Array(length);
  for (let row = 0; row < length; row++) ordered[values[row] - 1] = values[column * length + row];
  return ordered;
}
