import { fail } from "./errors.ts";

/** What one request may ask for. `docs/limits.md` lists these for users. */
export const LIMITS = {
  statementBytes: 16 * 2 ** 20,
  expressionDepth: 200,
  expressionTerms: 1_000_000,
  repeatedTerms: 1_000_000,
  planDepth: 1000,
  planSources: 1000,
  repeatedRows: 4_000_000,
  frameRows: 1_000_000_000,
  likeSteps: 100_000_000,
  nameLength: 128,
  dimensions: 32,
  columns: 1000,
  joins: 100,
  indexes: 1000,
  rules: 100,
  ruleCharacters: 2000,
  nearest: 1000,
  shapeOffsets: 100_000,
  chunksPerArray: 500_000,
  textRowCharacters: 16 * 2 ** 20,
  valueCharacters: 16 * 2 ** 20,
  columnTextBytes: 2 ** 31 - 1,
  sourceColumns: 20_000,
  arrowBytes: 2 ** 31,
  arrowRows: 100_000_000,
  arrowMetadataBytes: 16 * 2 ** 20,
  astropyMetadataCharacters: 4 * 2 ** 20,
  bodyBytes: 2 ** 44,
  batchIdLength: 256,
  batchRows: 10_000_000_000,
  queuedBatches: 1000,
  watchers: 64,
  backlogBytes: 2 ** 30,
  jsonResultValues: 20_000_000,
  // A client parses it as one string, and V8's longest has 2^29 characters.
  jsonResultBytes: 500_000_000,
  resultRowBytes: 64 * 2 ** 20,
  gridCells: 250_000_000,
  messageBytes: 2 ** 31,
  localNodes: 64,
  replicas: 9,
  changedValues: 100_000_000,
} as const;

export function checkLimit(count: number, limit: keyof typeof LIMITS, what: string, advice = ""): void {
  if (count > LIMITS[limit]) fail("limit", `${what} is limited to ${LIMITS[limit].toLocaleString("en-US")}${advice}`);
}
