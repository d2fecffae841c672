/**
 * Turns what a slice asks for (insert, upsert, ignore, delete) into deltas, which only add and remove rows.
 *
 * An upsert that moves the key 7 from the position p to q is looked up in the key directory, then at p, and becomes:
 *
 *     the array        − (p, 7, old values)    + (q, 7, new values)
 *     its directory    − (7, p)                + (7, q)
 */

import { upTo } from "../../../shared/base/collections.ts";
import { fail } from "../../../shared/base/errors.ts";
import { unpacked } from "../../../shared/data/columns/deferred.ts";
import { KeyTable, NOT_FOUND } from "../../../shared/data/columns/key-table.ts";
import { hasRepeats } from "../../../shared/data/columns/repeats.ts";
import { countByLabel, pickRows, rowsThat } from "../../../shared/data/columns/rows.ts";
import {
  bytesPerRow,
  coordinatesOf,
  pickColumns,
  sliceRows,
  type Table,
  takeRows,
} from "../../../shared/data/columns/table.ts";
import { arrayProbes, directoryProbes, directoryRows } from "../../../shared/data/key-directory.ts";
import { netEffect, Op } from "../../../shared/data/net-effect.ts";
import { identityColumns } from "../../../shared/data/schema.ts";
import type { ArrayEntry } from "../../catalog/index.ts";
import { type Delta, type FoundRows, findRows, type StoredRows, someOf } from "../../execution/index.ts";
import { makeRoom, type Transaction } from "../../storage/index.ts";
import { conflictOf } from "../convert/conflict.ts";
import type { Fault, Rejects } from "../convert/rejects.ts";
import { type Slice, withoutSkipped } from "../convert/slice.ts";

/**
 * Looks up each identity in a slice, and turns the slice into weighted rows: for the array, and for its key directory.
 */
export async function resolve(
  transaction: Transaction,
  array: ArrayEntry,
  given: Slice,
  rejects: Pick<Rejects, "skipping" | "add">,
): Promise<Delta[]> {
  if (given.places) return removalOf(transaction, array, given.table, given.places);
  const { schema } = array;
  const slice = withoutSkipped(given);
  const { ops } = slice;
  const table = { ...slice.table, columns: slice.table.columns.map(unpacked) };
  const chunks = transaction.snapshot.chunksOf(array.id);
  const directory = array.directory === undefined ? undefined : transaction.snapshot.chunksOf(array.directory);

  // Splits come first, as they change the places of the rows that the lookups find.
  const isArriving = (row: number): boolean => ops[row] !== Op.DELETE;
  const arriving = ops.includes(Op.DELETE) ? takeRows(table, rowsThat(ops.length, isArriving)) : table;
  await makeRoom(transaction, chunks, coordinatesOf(arriving, chunks.runOrder.rank), bytesPerRow(arriving));
  if (directory) await makeRoom(transaction, directory, coordinatesOf(directoryProbes(schema, arriving), 1));

  const unique = schema.identity.kind !== "duplicates";
  const deltasOf = (inserted: Table, removed?: StoredRows, removedEntries?: StoredRows): Delta[] => [
    { chunks, inserted, removed },
    ...(directory ? [{ chunks: directory, inserted: directoryRows(schema, inserted), removed: removedEntries }] : []),
  ];
  const refuse = (row: number, earlier: number | undefined): void =>
    rejects.add(slice.originOf(row), conflictAt(array, slice, row, earlier));
  const isInsert = [Op.UPSERT, Op.IGNORE, Op.DELETE].every((op) => !ops.includes(op));
  if (isInsert && !unique) return deltasOf(table);
  if (isInsert && !rejects.skipping && !hasRepeats(pickColumns(table, identityColumns(schema)))) {
    // No identity comes twice, and one that is stored can only fail the batch. So the lookup rides with the join.
    const deltas = deltasOf(table);
    const holder = deltas[deltas.length - 1];
    const columns = directory ? upTo(1 + identityColumns(schema).length) : identityColumns(schema);
    const refuseFirst = (taken: Table): never => {
      refuse(firstAmong(pickColumns(holder.inserted, columns), taken), undefined);
      return fail("internal", "a row whose identity is taken was not refused");
    };
    transaction.profile.stopwatch.lap("lookup");
    return deltas.with(-1, { ...holder, unique: { columns, refuse: refuseFirst } });
  }
  const numbering = new KeyTable();
  const identities = numbering.intern(pickColumns(table, identityColumns(schema)));
  const distinct = rowsOf(table, firstOfEach(identities, numbering.size));
  const wanted = unique ? undefined : countByLabel(identities, numbering.size);
  const { rows, entries } = await findStored(transaction, array, distinct, wanted);
  const stored = countByLabel(rows?.probes ?? new Int32Array(0), numbering.size);

  const { inserted: standing, removals } = netEffect(ops, identities, stored, unique, refuse);
  transaction.profile.stopwatch.lap("lookup");
  const removedEntries = someOf(entries, (probe) => removals[probe] > 0);
  const removed = someOf(rows, (probe) => removals[probe]-- > 0);
  return deltasOf(rowsOf(table, standing), removed, removedEntries);
}

/** The deltas that remove some stored rows, whose places are known. Only their directory entries are looked up. */
async function removalOf(
  transaction: Transaction,
  array: ArrayEntry,
  table: Table,
  places: Int32Array,
): Promise<Delta[]> {
  const { snapshot, profile } = transaction;
  const chunks = snapshot.chunksOf(array.id);
  const inserted = sliceRows(table, 0, 0);
  const finding = array.directory === undefined ? undefined : findIdentities(transaction, array, table);
  const ids = new Float64Array(table.length);
  for (const [id, rows] of snapshot.routerOf(chunks).route(coordinatesOf(table, chunks.runOrder.rank)))
    for (let i = 0; i < rows.length; i++) ids[rows[i]] = id;
  const own = { chunks, inserted, removed: { table, chunks: ids, places } };
  const entries = await finding;
  profile.stopwatch.lap("lookup");
  if (array.directory === undefined) return [own];
  return [
    own,
    { chunks: snapshot.chunksOf(array.directory), inserted: directoryRows(array.schema, inserted), removed: entries },
  ];
}

/**
 * The stored rows with the identities of `distinct`, and their directory entries. Both count their probes in
 * `distinct`.
 */
async function findStored(
  transaction: Transaction,
  array: ArrayEntry,
  distinct: Table,
  wanted?: Int32Array,
): Promise<{ rows?: FoundRows; entries?: FoundRows }> {
  const { id, schema, directory } = array;
  const entries = await findIdentities(transaction, array, distinct, wanted);
  if (!entries || directory === undefined) return { rows: entries };
  const probes = arrayProbes(schema, entries.table);
  const rows = await findRows(transaction, transaction.snapshot.chunksOf(id), probes, identityColumns(schema));
  return { entries, rows: rows && { ...rows, probes: pickRows(entries.probes, rows.probes) } };
}

/** Looks identities up in the key directory if the array has one, and otherwise in the array itself. */
function findIdentities(
  transaction: Transaction,
  { id, schema, directory }: ArrayEntry,
  distinct: Table,
  wanted?: Int32Array,
): Promise<FoundRows | undefined> {
  const identity = identityColumns(schema);
  const chunks = transaction.snapshot.chunksOf(directory ?? id);
  if (directory === undefined)
    return findRows(transaction, chunks, pickColumns(distinct, identity), identity.slice(chunks.runOrder.rank), wanted);
  const keyColumns = identity.map((_, i) => 1 + i);
  return findRows(transaction, chunks, directoryProbes(schema, distinct), keyColumns);
}

/**
 * The given rows, which are in order. If that is all of them it is the same table, whose routes are then known already.
 */
function rowsOf(table: Table, rows: Int32Array): Table {
  return rows.length === table.length ? table : takeRows(table, rows);
}

/** The first row of `table` that `some` has too. */
function firstAmong(table: Table, some: Table): number {
  const known = new KeyTable();
  known.intern(some);
  return known.find(table).findIndex((number) => number !== NOT_FOUND);
}

function firstOfEach(identities: Int32Array, count: number): Int32Array {
  const first = new Int32Array(count);
  for (let row = identities.length - 1; row >= 0; row--) first[identities[row]] = row;
  return first;
}

function conflictAt(array: ArrayEntry, slice: Slice, row: number, earlier: number | undefined): Fault {
  const identities = pickColumns(slice.table, identityColumns(array.schema));
  return conflictOf(array, identities, row, earlier === undefined ? undefined : slice.originOf(earlier));
}
