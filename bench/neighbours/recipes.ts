/** The manual's recipes, as it prints them, on real data and beside brute force. */
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { connect } from "../../client/index.ts";
import type { Session } from "../../client/session.ts";
import { groupBy, upTo } from "../../shared/base/collections.ts";
import { onCluster } from "../harness/cluster.ts";
import { readCsv } from "../harness/data.ts";
import { type Findings, type Line, target } from "../harness/report.ts";
import { mean, median } from "../harness/statistics.ts";
import { degreesApart, leastLinked, lineThrough, type Placed } from "./brute-force.ts";

const PAGE = new URL("../../../docs/recipes.md", import.meta.url);
const KM = 180 / Math.PI / 6371.0088;
const DAY_MS = 86_400_000;
const QUAKES = 20_000;
const BATCHES = 10;

type Row = readonly unknown[];
/** Loads the recipe's arrays. Returns the rows that came of it, and those that should have. */
type Trial = (session: Session, data: string) => Promise<[found: readonly Row[], wanted: readonly Row[]]>;

const TRIALS: Record<string, Trial> = {
  async "Objects and their light curves"(session, data) {
    const all = detectionsIn(data);
    await send(
      session,
      "detections",
      "id,ra,dec,mjd,band,mag",
      all.map((d) => [d.id, d.lon, d.lat, d.mjd, d.band, d.mag]),
    );
    const objects = leastLinked(all, 1 / 3600);
    const curves = [...groupBy(all, (d) => `${objects.get(d)} ${d.band}`).values()].map((own) => {
      const usual = middleOf(own.map(({ mag }) => mag));
      const { slope } = lineThrough(own.map(({ mjd, mag }) => [mjd, mag]));
      return [
        objects.get(own[0]),
        own[0].band,
        own.length,
        usual,
        middleOf(own.map(({ mag }) => Math.abs(mag - usual))),
        slope,
      ];
    });
    return [(await session.sql("SELECT * FROM curves")).rows, curves];
  },

  /** The catalogue is fitted to the detections of each white dwarf. */
  async "Cross-match by errors, with proper motion"(session, data) {
    const all = detectionsIn(data).map((d) => ({ ...d, years: (d.mjd - 57_388) / 365.25, err: 0.03 + d.magerr }));
    const stars = [...groupBy(all, ({ file }) => file)].map(([star, own]) => {
      const [lon, lat] = (["lon", "lat"] as const).map((axis) => lineThrough(own.map((d) => [d.years, d[axis]])));
      return { star, lon, lat };
    });
    const listed = stars.map(({ star, lon, lat }) => {
      const pmra = 3600 * lon.slope * Math.cos((lat.intercept * Math.PI) / 180);
      return [star, lon.intercept, lat.intercept, pmra, 3600 * lat.slope, 0.01];
    });
    await send(session, "stars", "star,ra,dec,pmra,pmdec,err", listed);
    await send(
      session,
      "detections",
      "id,ra,dec,year,err",
      all.map((d) => [d.id, d.lon, d.lat, 2016 + d.years, d.err]),
    );
    const matches = all.flatMap((d) =>
      stars.flatMap(({ star, lon, lat }) => {
        const then = { lon: lon.intercept + lon.slope * d.years, lat: lat.intercept + lat.slope * d.years };
        return 3600 * degreesApart(d, then) <= 3 * Math.hypot(d.err, 0.01) ? [[d.id, star]] : [];
      }),
    );
    return [(await session.sql("SELECT * FROM matches")).rows, matches];
  },

  async "A moving window with alerts"(session, data) {
    const all = detectionsIn(data);
    const { version: since } = await session.sql("SELECT COUNT(*) FROM novel");
    let kept: typeof all = [];
    const wanted: Row[] = [];
    for (const [period, own] of groupBy(all, ({ mjd }) => Math.floor(mjd / 100))) {
      await session.sql(`DELETE FROM detections WHERE mjd < ${100 * (period - 1)}`);
      await send(
        session,
        "detections",
        "id,ra,dec,mjd",
        own.map((d) => [d.id, d.lon, d.lat, d.mjd]),
        1,
      );
      kept = [...kept.filter(({ mjd }) => mjd >= 100 * (period - 1)), ...own];
      for (const a of own)
        if (!kept.some((b) => b.mjd < a.mjd && degreesApart(a, b) <= 1.5 / 3600)) wanted.push([a.id]);
    }
    const [alerts, gained]: Row[][] = [[], []];
    const db = await connect(session.url);
    for await (const change of db.watch("novel", { since, follow: false })) {
      if ("commit" in change) alerts.push(...gained.splice(0).filter(() => change.inserted));
      else if (change.diff === 1) gained.push([change.row.id]);
    }
    await db.close();
    return [alerts, wanted];
  },

  async "Declustering by Gardner–Knopoff windows"(session, data) {
    const all = quakesIn(data);
    await send(
      session,
      "quakes",
      "evid,time,lon,lat,mag",
      all.map((q) => [q.id, q.time, q.lon, q.lat, q.mag]),
    );
    const windows = all.map((b) => {
      const days = 10 ** (b.mag < 6.5 ? 0.5409 * b.mag - 0.547 : 0.032 * b.mag + 2.7389);
      return { b, endMs: b.ms + days * DAY_MS, degrees: KM * 10 ** (0.1238 * b.mag + 0.983) };
    });
    const isDependent = (a: (typeof all)[number]): boolean =>
      windows.some(
        ({ b, endMs, degrees }) => a.ms <= endMs && a.ms >= b.ms && b.mag > a.mag && degreesApart(a, b) <= degrees,
      );
    return [
      (await session.sql("SELECT evid FROM mainshocks")).rows,
      all.flatMap((a) => (isDependent(a) ? [] : [[a.id]])),
    ];
  },

  async DBSCAN(session, data) {
    const all = quakesIn(data);
    await send(
      session,
      "points",
      "id,lon,lat",
      all.map((q) => [q.id, q.lon, q.lat]),
    );
    const near = <T extends Placed>(a: Placed, others: readonly T[]): T[] =>
      others.filter((b) => Math.abs(a.lat - b.lat) <= KM && degreesApart(a, b) <= KM);
    const cores = all.filter((a) => near(a, all).length >= 4);
    const clusters = leastLinked(cores, KM);
    const labelOf = (a: Placed): number | null =>
      near(a, cores)
        .map((core) => clusters.get(core) ?? 0)
        .sort((x, y) => x - y)[0] ?? null;
    return [(await session.sql("SELECT id, cluster FROM labels")).rows, all.map((a) => [a.id, labelOf(a)])];
  },
};

export async function recipes({ data }: { readonly data: string }): Promise<Findings> {
  const rows: Line[] = [];
  for (const [title, trial] of Object.entries(TRIALS)) {
    const [, text] = readFileSync(PAGE, "utf8").split(`## ${title}\n`);
    await onCluster(async (session) => {
      await session.sql(text.slice(text.indexOf("CREATE"), text.indexOf("\n\nINSERT")));
      const [found, wanted] = (await trial(session, data)).map((own) => own.map(spell).sort());
      const wrong = upTo(Math.max(found.length, wanted.length)).filter((i) => found[i] !== wanted[i]).length;
      target(wrong === 0 && wanted.length > 0, `${title} differs from brute force`);
      rows.push([title, wanted.length, wrong]);
    });
  }
  return {
    title: "Recipes, on ZTF's light curves and the latest earthquakes",
    columns: ["recipe", "rows", "differ"],
    rows,
  };
}

/** Fractions to six digits, as brute force does not sum exactly. */
function spell(row: Row): string {
  return row
    .map((value) => (typeof value === "number" && !Number.isInteger(value) ? value.toPrecision(6) : value))
    .join();
}

function middleOf(values: readonly number[]): number {
  return mean([median(values), -median(values.map((value) => -value))]);
}

async function send(
  session: Session,
  array: string,
  header: string,
  rows: readonly Row[],
  batches = BATCHES,
): Promise<void> {
  const length = Math.ceil(rows.length / batches);
  for (let from = 0; from < rows.length; from += length)
    await session.batch(array, [Buffer.from([header, ...rows.slice(from, from + length)].join("\n"))], {
      type: "text/csv",
    });
}

/** In the order of time. */
function detectionsIn(data: string) {
  const folder = join(data, "astro/ztf-lightcurves");
  const all = readdirSync(folder).flatMap((name, file) =>
    readCsv(join(folder, name), ["filtercode", "ra", "dec", "mjd", "mag", "magerr"]).map(([band, ...numbers]) => {
      const [lon, lat, mjd, mag, magerr] = numbers.map(Number);
      return { file, band, lon, lat, mjd, mag, magerr };
    }),
  );
  return all.sort((a, b) => a.mjd - b.mjd).map((detection, id) => ({ ...detection, id }));
}

function quakesIn(data: string) {
  const rows = readCsv(join(data, "geo/socal_quakes.csv.gz"), ["time", "evid", "lon", "lat", "mag"]);
  return rows.slice(-QUAKES).map(([time, ...numbers]) => {
    const [id, lon, lat, mag] = numbers.map(Number);
    return { time, ms: Date.parse(time), id, lon, lat, mag };
  });
}
