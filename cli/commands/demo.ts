import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Database, open } from "../../client/index.ts";
import { PLACES_CREDIT, type Place, readPlaces } from "../../datasets/places.ts";
import { counted, describeBatch, duration, formatTable, print } from "../terminal.ts";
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

const NEXT_STEPS = `Try next, with a made-up sky survey in ./arrayview-data:
  npx arrayview generate sky --out sky
  npx arrayview sql -f sky/schema.sql
  npx arrayview load SKY sky/base.csv
  npx arrayview stream SKY sky/batches
  npx arrayview sql "SELECT * FROM history ORDER BY cnt DESC LIMIT 5"
For your own files, see docs/loading.md and docs/sql.md.`;

export async function demo(): Promise<void> {
  const folder = await mkdtemp(join(tmpdir(), "arrayview-demo-"));
  try {
    print(`Starting a coordinator and ${NODES} nodes in a temporary folder.\nPlaces: ${PLACES_CREDIT}.`);
    const [db, places] = await Promise.all([open(folder, { nodes: NODES }), readPlaces()]);
    await tour(db, places).finally(db.close);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

async function tour(db: Database, places: readonly Place[]): Promise<void> {
  const loaded = places.length - BATCHES * BATCH_ROWS;
  print(`\n${CREATE_ARRAY}`);
  await db.sql(CREATE_ARRAY);
  const { report } = await db.load("places", places.slice(0, loaded));
  print(`Loaded ${counted(loaded, "place")} in ${duration(report.totalMs)}.`);

  print(`\nHow many other places lie within 10 km of each?\n${CREATE_VIEW}`);
  print(`Built in ${duration((await db.sql(CREATE_VIEW)).stats.ms)}.`);

  print("\nThe rest arrive in batches. Each is on disk, and in the view, before its line is printed.");
  for (let start = loaded; start < places.length; start += BATCH_ROWS) {
    print(describeBatch(await db.load("places", places.slice(start, start + BATCH_ROWS))));
  }

  const { columns, rows } = await db.sql(MOST_CROWDED);
  print(
    `\n${MOST_CROWDED}\n${formatTable(
      columns.map(({ name }) => name),
      rows,
    )}\n`,
  );
  for (const result of await db.verify()) printVerification(result);
  print(`\n${NEXT_STEPS}`);
}
