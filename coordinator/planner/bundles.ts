/** What the stages ask of a bundle. */
import { sumOf } from "../../shared/base/collections.ts";
import { NO_NODE } from "../catalog/index.ts";
import { type Bundle, type CostModel, joinSeconds } from "./model.ts";

export function secondsOf({ pairs }: Bundle, costs: CostModel): number {
  return sumOf(pairs, ({ work }) => joinSeconds(work, costs));
}

/** Whether all of a bundle's pairs and view chunks are on its node. Only then does moving it back undo a move. */
export function isTogether({ pairs, targets, node }: Bundle): boolean {
  return pairs.every((pair) => pair.node === node) && targets.every(({ home }) => home === node);
}

/** Whether its node holds far too much of its array. */
export function isOverfull({ storage, node }: Bundle): boolean {
  return storage !== undefined && storage.room[node] < -storage.slack;
}

/**
 * The nodes that a bundle would send results to, or get some from. Any other is a worse place, unless it is less busy.
 */
export function neighboursOf({ pairs, targets }: Bundle): number[] {
  const nodes: number[] = [];
  for (const { results } of pairs) for (const { rows } of results) nodes.push(rows.target.home);
  for (const { rows } of targets) for (const { traffic } of rows) traffic.eachNode((node) => nodes.push(node));
  return distinct(nodes);
}

export function distinct(nodes: readonly number[]): number[] {
  return nodes.filter((node, i) => node !== NO_NODE && nodes.indexOf(node) === i);
}
