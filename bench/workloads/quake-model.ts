/** What an array of earthquakes and its view should hold. It uses none of the database's code. */
import { entryOf } from "../../shared/base/collections.ts";
import { Fingerprint, type Row } from "./fingerprint.ts";

export interface Quake {
  readonly evid: number;
  readonly lon: number;
  readonly lat: number;
  readonly mag: number;
}

export const QUAKE_COLUMNS = "evid,lon,lat,mag";
const RADIUS_M = 500;
const RADIANS = Math.PI / 180;
const RADIUS_DEGREES = RADIUS_M / 6_371_008.8 / RADIANS;

/** The array `name`, and its view `name_near`. */
export function createQuakes(name: string): { array: string; view: string } {
  return {
    array: `CREATE ARRAY ${name} <evid:int64, mag:double> [lon:double=-180,180; lat:double=-90,90] KEY (evid)`,
    view: `CREATE ARRAY VIEW ${name}_near AS SELECT a.evid, COUNT(*) AS cnt, MAX(b.mag) AS strongest
      FROM ${name} a SIMILARITY JOIN ${name} b ON a.lon = b.lon AND a.lat = b.lat
      WITH SHAPE SPHERE(${RADIUS_M} m) GROUP BY a.evid`,
  };
}

export function rowOf({ evid, lon, lat, mag }: Quake): Row {
  return [evid, lon, lat, mag];
}

export class QuakeModel {
  readonly array = new Fingerprint();
  readonly view = new Fingerprint();
  private readonly byId = new Map<number, Quake>();
  private readonly byBand = new Map<number, Set<Quake>>();
  private readonly viewRows = new Map<Quake, Row>();

  get quakes(): Quake[] {
    return [...this.byId.values()];
  }

  apply(changes: readonly { readonly op: string; readonly quake: Quake }[]): void {
    const moved: Quake[] = [];
    for (const { op, quake } of changes) {
      const old = this.byId.get(quake.evid);
      if (old) moved.push(this.remove(old));
      if (op !== "delete") moved.push(this.add(quake));
    }
    for (const quake of new Set(moved.flatMap((each) => [each, ...this.near(each)]))) this.refresh(quake);
  }

  /** The view from all pairs, with no bands and nothing carried over. */
  viewByBruteForce(): Row[] {
    const { quakes } = this;
    const nearTo = (a: Quake): Quake[] => quakes.filter((b) => areNear(a, b));
    return quakes.map((quake) => viewRow(quake, nearTo(quake)));
  }

  private add(quake: Quake): Quake {
    this.byId.set(quake.evid, quake);
    this.band(quake, 0).add(quake);
    this.array.add(rowOf(quake), 1);
    return quake;
  }

  private remove(quake: Quake): Quake {
    this.byId.delete(quake.evid);
    this.band(quake, 0).delete(quake);
    this.array.add(rowOf(quake), -1);
    return quake;
  }

  private refresh(quake: Quake): void {
    const old = this.viewRows.get(quake);
    if (old) this.view.add(old, -1);
    this.viewRows.delete(quake);
    if (this.byId.get(quake.evid) !== quake) return;
    const row = viewRow(quake, this.near(quake));
    this.viewRows.set(quake, row);
    this.view.add(row, 1);
  }

  private near(quake: Quake): Quake[] {
    const found: Quake[] = [];
    for (const offset of [-1, 0, 1])
      for (const other of this.band(quake, offset)) if (areNear(quake, other)) found.push(other);
    return found;
  }

  private band({ lat }: Quake, offset: number): Set<Quake> {
    return entryOf(this.byBand, Math.floor(lat / RADIUS_DEGREES) + offset, () => new Set());
  }
}

function viewRow({ evid }: Quake, near: readonly Quake[]): Row {
  return [evid, near.length, Math.max(...near.map(({ mag }) => mag))];
}

function areNear(a: Quake, b: Quake): boolean {
  if (Math.abs(a.lat - b.lat) > RADIUS_DEGREES) return false;
  const across = Math.cos(a.lat * RADIANS) * Math.cos(b.lat * RADIANS) * haversine(a.lon - b.lon);
  return haversine(a.lat - b.lat) + across <= haversine(RADIUS_DEGREES);
}

function haversine(degrees: number): number {
  return Math.sin((degrees * RADIANS) / 2) ** 2;
}
