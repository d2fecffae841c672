import { randomInteger, seededRandom } from "../shared/base/runtime/random.ts";
import { gaussian } from "./dataset.ts";
import type { Place } from "./places.ts";

export const TRAVELLERS = 24_000;
const BATCH_ROWS = 2000;
/** Long enough for the planner's window to see where the load is, and to act on it. */
const BATCHES_PER_STOP = 12;
const TOWNS_PER_STOP = 5000;
const SCATTER_DEGREES = 0.4;

const STOPS = [
  { near: "Delhi", lon: 77, lat: 29 },
  { near: "Shanghai", lon: 121, lat: 31 },
  { near: "Jakarta", lon: 107, lat: -6 },
  { near: "Mexico City", lon: -99, lat: 19 },
  { near: "Chicago", lon: -88, lat: 42 },
  { near: "São Paulo", lon: -47, lat: -24 },
  { near: "Lagos", lon: 3, lat: 6 },
  { near: "Madrid", lon: -4, lat: 40 },
  { near: "Warsaw", lon: 21, lat: 52 },
];

/**
 * Endless upserts of a made-up crowd that tours the world, so that the load is always in one region and that region
 * keeps moving. The crowd's ids follow those of `places` and come round again, so the array stops growing.
 */
export function* travellers(places: readonly Place[]): Generator<{ near: string; rows: Place[] }, never> {
  const random = seededRandom(1);
  let moved = 0;
  for (;;) {
    for (const stop of STOPS) {
      const towns = nearest(places, stop);
      for (let batch = 0; batch < BATCHES_PER_STOP; batch++) {
        const rows = Array.from({ length: BATCH_ROWS }, () => {
          const { country, lon, lat } = towns[randomInteger(random, towns.length)];
          return {
            id: places.length + 1 + (moved++ % TRAVELLERS),
            name: "(traveller)",
            country,
            lon: scattered(lon, 180),
            lat: scattered(lat, 90),
          };
        });
        yield { near: stop.near, rows };
      }
    }
  }

  function scattered(degrees: number, most: number): number {
    return Math.max(-most, Math.min(most, degrees + SCATTER_DEGREES * gaussian(random)));
  }
}

function nearest(places: readonly Place[], { lon, lat }: Pick<Place, "lon" | "lat">): Place[] {
  const shrink = Math.cos((lat * Math.PI) / 180);
  return places
    .map((place) => ({ place, distance: Math.hypot((place.lon - lon) * shrink, place.lat - lat) }))
    .sort((a, b) => a.distance - b.distance)
    .slice(0, TOWNS_PER_STOP)
    .map(({ place }) => place);
}
