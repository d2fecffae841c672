import { axisNamed, positionsAmong } from "../../../shared/data/geometry/position-names.ts";
import type { Doubt } from "../doubt.ts";
import type { Binding } from "./binding.ts";

export function raiseDoubt(doubt: Doubt, { sql, onDoubt }: Binding): void {
  if (onDoubt) onDoubt(doubt);
  else sql.refuse(doubt.at, doubt.message);
}

/** Why two columns cannot be a longitude and a latitude, in that order, if their names say so. */
export function whySwapped(first = "", second = ""): string | undefined {
  // Some names, such as alpha and delta, tell only as a pair.
  const isReversed = positionsAmong([first, second]).some(
    ({ names, surface }) => surface !== "plane" && names[1] === first,
  );
  if (isReversed || axisNamed(first) === "latitude") return `the longitude comes first, but ${first} is a latitude`;
  return axisNamed(second) === "longitude" ? `the latitude comes second, but ${second} is a longitude` : undefined;
}
