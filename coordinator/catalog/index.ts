/**
 * What exists: arrays, chunks, views, nodes and settings. A `Catalog` changes only by a `Commit`, which a `CatalogLog`
 * makes durable first.
 */

export type { RememberedBatch } from "./batch-ids.ts";
export { Catalog, headingOf, idsAndPlacesOf, type Relation } from "./catalog.ts";
export { commitReader, linesOf } from "./commit-json.ts";
export { CATALOG_FILE, fileLog } from "./file-log.ts";
export type { CatalogLog, OpenLog } from "./log.ts";
export {
  type ArrayDefinition,
  type ArrayEntry,
  type AutomaticIndex,
  type Bracket,
  bytesOfChunk,
  type Change,
  type Chunk,
  type Commit,
  countAfter,
  type HistoryEntry,
  type HistoryRun,
  type IndexDefinition,
  isMember,
  type Kept,
  keepersOf,
  liveRowsOf,
  lostIn,
  lostViewChunk,
  NO_NODE,
  type PlainView,
  type Read,
  type Remedy,
  type RowCounts,
  type Rule,
  refOf,
  runsOf,
  runsPutOn,
  type SettingValue,
  type ViewChunk,
  type ViewDefinition,
} from "./model.ts";
export type { SavedWindow, Size, Use } from "./saved-window.ts";
export { DEFAULTS, millisecondsIn, perMs, SETTINGS, type Settings, settingsOf } from "./settings.ts";
export { noSuch, suggestion } from "./suggest.ts";
