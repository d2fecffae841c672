/**
 * Keeps stages equal to their definitions: `applyDeltas` after a change, `buildHidden` for a new view, and
 * `recoverViews` after a node is lost.
 */

export { checkAllRows, checkChangedRows } from "./check-rows.ts";
export {
  buildHidden,
  declarationOf,
  declare,
  type HiddenViews,
  OutdatedViews,
  rebindDependent,
  reveal,
  successorsOf,
} from "./hidden-views.ts";
export { buildPast, chunksOfHistory, readChunks, redo, undo } from "./history.ts";
export { aggregateInto } from "./maintenance/aggregate.ts";
export { addViewChunks, beginStage, buildFrom } from "./maintenance/build.ts";
export { changeRows } from "./maintenance/change-rows.ts";
export { applyHeld, isReadByViews } from "./maintenance/held.ts";
export { checkStoredLatitudes, latitudesOf } from "./maintenance/latitudes.ts";
export { applyDeltas } from "./maintenance/propagate.ts";
export { closeTaps, MOST_TAPPED_BYTES, openTaps } from "./maintenance/taps.ts";
export { readyViews, recoverViews } from "./recover.ts";
