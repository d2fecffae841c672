import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { connect, type Database } from "../../client/index.ts";
import { PLACES_CREDIT, type Place, readPlaces } from "../../datasets/places.ts";
import { TRAVELLERS, travellers } from "../../datasets/travellers.ts";
import { LocalCluster } from "../../launcher/local-cluster.ts";
import { asArrayViewError } from "../../shared/base/errors.ts";
import { counted, describeBatch, duration, formatTable, print, printError } from "../terminal.ts";
import { printVerification } from "./verify.ts";

const NODES = 3;
const BATCHES = 10;
const BATCH_ROWS = 2000;

const CREATE_ARRAY = `CREATE ARRAY places <id:int64, name:string, country:string>
  [lon:double=-180,180; lat:double=-90,90] KEY (id)`;

const CREATE_VIEW = `CREATE ARRAY VIEW crowding AS
  SELECT a.id, a.name, a.country, COUNT(*) AS within_10km
  FROM places a SIMILARITY JOIN places b ON a.lon = b.lon AND a.lat = b.lat WITH SHAPE SPHERE(10 km)
  WHERE a.id <> b.id
  GROUP BY a.id`;

const MOST_CROWDED = "SELECT name, country, within_10km FROM crowding ORDER BY within_10km DESC, name LIMIT 10";

const NEXT_STEPS = `To watch batches land on a live map:
  npx arrayview demo --serve
Or try a made-up sky survey in ./arrayview-data:
  npx arrayview generate sky --out sky
  npx arrayview sql -f sky/schema.sql
  npx arrayview load SKY sky/base.csv
  npx arrayview stream SKY sky/batches
  npx arrayview sql "SELECT * FROM history ORDER BY cnt DESC LIMIT 5"
For your own files, see docs/loading.md and docs/sql.md.`;

/** Chunks far smaller than usual, so that there are enough of them to watch. */
const SMALL_CHUNKS = "SET chunk.max_rows = 4096";
const PAUSE_MS = 700;

interface Options {
  readonly serve?: boolean;
  readonly port: number;
}

export async function demo({ serve, port }: Options): Promise<void> {
  const stopping = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => stopping.abort());
  const { signal } = stopping;
  const folder = await mkdtemp(join(tmpdir(), "arrayview-demo-"));
  let cluster: LocalCluster | undefined;
  let db: Database | undefined;
  try {
    print(`Starting a coordinator and ${NODES} nodes in a temporary folder.\nPlaces: ${PLACES_CREDIT}.`);
    const starting = LocalCluster.start(folder, { nodes: NODES, port: serve ? port : 0, logLevel: "warn" });
    const reading = readPlaces();
    cluster = await starting;
    db = await connect(cluster.url, { token: cluster.token });
    const places = await reading;
    signal.throwIfAborted();
    if (serve && cluster.token !== undefined) print(`The dashboard will ask for this token: ${cluster.token}`);
    await Promise.race([serve ? keepStreaming(db, places, signal) : tour(db, places), once(signal, "abort")]);
  } catch (error) {
    // Ctrl-C also ends processes that are still starting, which is no failure of theirs.
    if (!signal.aborted) throw error;
  } finally {
    await db?.close();
    await cluster?.stop();
    await rm(folder, { recursive: true, force: true });
  }
  // A signal is the normal end of `--serve`, but a tour that it cuts short has failed.
  if (signal.aborted && !serve) process.exitCode = 1;
}

async function loadAndBuild(db: Database, places: readonly Place[]): Promise<void> {
  print(`\n${CREATE_ARRAY}`);
  await db.sql(CREATE_ARRAY);
  const { report } = await db.load("places", places);
  print(`Loaded ${counted(places.length, "place")} in ${duration(report.totalMs)}.`);

  print(`\nHow many other places lie within 10 km of each?\n${CREATE_VIEW}`);
  print(`Built in ${duration((await db.sql(CREATE_VIEW)).stats.ms)}.`);
}

async function keepStreaming(db: Database, places: readonly Place[], signal: AbortSignal): Promise<void> {
  await db.sql(SMALL_CHUNKS);
  await loadAndBuild(db, places);
  print(
    `\nNow ${counted(TRAVELLERS, "made-up traveller")} tour the world in batches, and chunks move to share the load.`,
  );
  print(`\nThe dashboard is at ${db.url}/\nCtrl-C stops the cluster and removes its folder.\n`);
  let stop = "";
  for (const { near, rows } of travellers(places)) {
    if (near !== stop) print(`The travellers are heading for ${(stop = near)}.`);
    await db.load("places", rows, { mode: "upsert" }).catch((thrown) => {
      // Whoever ends a node to see what happens should see the demo carry on.
      const error = asArrayViewError(thrown);
      if (signal.aborted || error.code !== "unavailable") throw error;
      printError(error);
    });
    await sleep(PAUSE_MS, undefined, { signal });
  }
}

async function tour(db: Database, places: readonly Place[]): Promise<void> {
  const loaded = places.length - BATCHES * BATCH_ROWS;
  await loadAndBuild(db, places.slice(0, loaded));

  print("\nThe rest arrive in batches. Each is on disk, and in the view, before its line is printed.");
  for (let start = loaded; start < places.length; start += BATCH_ROWS) {
    print(describeBatch(await db.load("places", places.slice(start, start + BATCH_ROWS))));
  }

  const { columns, rows } = await db.sql(MOST_CROWDED);
  const names = columns.map(({ name }) => name);
  print(`\n${MOST_CROWDED}\n${formatTable(names, rows)}\n`);
  for (const result of await db.verify()) printVerification(result);
  print(`\n${NEXT_STEPS}`);
}
