import { sumOf } from "../../../shared/base/collections.ts";
import { messageOf } from "../../../shared/base/errors.ts";
import { UNCUT } from "../../../shared/data/geometry/routes.ts";
import { type Dimension, indexOfName } from "../../../shared/data/schema.ts";
import { type ArrayEntry, liveRowsOf, suggestion } from "../../catalog/index.ts";
import { alteredArray, type Binding, bindChunkLength, joinsIn, type Rechunk, refuseRepeats } from "../../sql/index.ts";
import {
  cancellableWrite,
  type Database,
  type OpenRequest,
  type Outcome,
  rowsOfNewChunk,
  type Transaction,
} from "../../storage/index.ts";
import { takeSample } from "../workload/samples.ts";
import { cellsOf, crossesGrid } from "./cells.ts";
import { chooseGrid, reachesOf } from "./choose-grid.ts";
import { settleGrid, switchGrid } from "./rechunk.ts";

const MANY_CHUNKS = 1000;
const FEW_ROWS = 100;

export async function rechunk(
  statement: Rechunk,
  binding: Binding,
  database: Database,
  request: OpenRequest,
): Promise<Outcome> {
  const array = alteredArray(statement.name, binding, "its chunks follow the arrays that it reads");
  if (array.schema.placedBy)
    binding.sql.refuse(statement.name, `${array.name} is a table, which has no dimensions to cut along`);
  const declared = statement.lengths && bindGrid(statement.lengths, statement, array, binding);
  const grid = await database.readAll(async ({ transaction }) => {
    const chosen = declared ?? (await pickGrid(transaction, array));
    // A grid that would make too many chunks, even between steps, is refused before anything is cut.
    const chunks = [...transaction.snapshot.chunksOf(array.id).all()];
    if (chunks.some((chunk) => crossesGrid(chunk, chosen)))
      await cellsOf(transaction, chosen, chunks, array.schema.dimensions);
    return chosen;
  });
  const version = await switchGrid(array.id, grid, cancellableWrite(database, request));
  await settleGrid(array.id, (work) => database.write(work, request.asking.names)).catch((error) => {
    if (database.members.isStopped) throw error;
    binding.notices.add(`the grid has changed, and the chunks will be fitted to it later: ${messageOf(error)}`);
  });
  const { chunks } = binding.catalog.array(array.id);
  const { size } = chunks;
  if (size > MANY_CHUNKS && sumOf(chunks.values(), liveRowsOf) < FEW_ROWS * size)
    binding.notices.add(
      `its chunks hold under ${FEW_ROWS} rows on average, which makes batches slow; RECHUNK AUTO chooses longer ones`,
    );
  const lengths = grid.map(inWords).join(", ");
  return { version, message: `rechunked ${array.name} to (${lengths}), in ${size} ${size === 1 ? "chunk" : "chunks"}` };
}

/** A dimension that is not named keeps its length. */
function bindGrid(
  lengths: NonNullable<Rechunk["lengths"]>,
  { name: arrayName }: Rechunk,
  { schema }: ArrayEntry,
  { sql }: Binding,
): Dimension[] {
  const grid = [...schema.dimensions];
  const names = lengths.flatMap(({ dimension }) => dimension ?? []);
  const known = grid.map(({ name }) => name);
  refuseRepeats(names, sql);
  if (names.length < lengths.length && (names.length > 0 || lengths.length !== grid.length))
    sql.refuse(
      arrayName,
      `name each length, as in (${known[0]} = 100), or give one for each of ${known.join(", ")} in turn`,
    );
  for (const [turn, { dimension, length, ...span }] of lengths.entries()) {
    const axis = dimension ? indexOfName(grid, dimension.text) : turn;
    if (dimension && axis < 0)
      sql.refuse(span, `${arrayName.text} has no dimension ${dimension.text}${suggestion(dimension.text, known)}`);
    grid[axis] = { ...grid[axis], chunkLength: bindChunkLength(grid[axis], length, (why) => sql.refuse(span, why)) };
  }
  return grid;
}

async function pickGrid(transaction: Transaction, { id, schema: { dimensions } }: ArrayEntry): Promise<Dimension[]> {
  const { table, arrayRows } = await takeSample(transaction, id);
  const reaches = reachesOf(id, dimensions.length, transaction.snapshot.stages.flatMap(joinsIn));
  return chooseGrid(dimensions, table, reaches, rowsOfNewChunk(transaction.snapshot, arrayRows) / arrayRows);
}

function inWords({ name, type, chunkLength }: Dimension): string {
  if (chunkLength === null) return `${name} = *`;
  if (chunkLength >= UNCUT) return `${name} uncut`;
  return `${name} = ${type === "timestamp" ? `${chunkLength / 1e6} seconds` : chunkLength}`;
}
