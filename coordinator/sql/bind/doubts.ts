import { axisNamed, positionsAmong } from "../../../shared/data/geometry/position-names.ts";
import type { Span } from "../text.ts";
import type { Binding } from "./scope.ts";

/**
 * Something that has a meaning, but probably not the one that its writer intended. A new statement is refused for it.
 * A view that is stored must go on working, so it keeps that meaning.
 */
export type Doubt = { readonly at: Span; readonly message: string } & (
  | { readonly kind: "swapped axes" | "lost digits" }
  /** With the clause `over` after the `shape`, the join says plainly that the equality is no axis. */
  | { readonly kind: "axis or equality"; readonly shape: Span; readonly over: string }
);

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
