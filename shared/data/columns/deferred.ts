/**
 * A column that stays packed until its values are read. The coordinator reads few columns of a bulk load, and the others
 * pass through it as the bytes that came.
 */
import { briefly, lastingly } from "../../base/workspace.ts";
import { asNumbers, asStrings, type Column, takeColumn } from "./column.ts";
import { laidOut, packColumn, unpackColumn } from "./packing.ts";

interface Deferred {
  readonly packed: Uint8Array;
  /** What it takes unpacked, as `bytesOf` counts. */
  readonly bytes: number;
  whole(): Column;
}

const DEFERRED = new WeakMap<Column, Deferred>();

/** `like` is `packed` unpacked, perhaps only briefly. */
export function deferredColumn(packed: Uint8Array, like: Column, bytes: number): Column {
  const { kind, length, nulls } = like;
  const isWide = like.low !== null;
  let unpacked: Column | undefined;
  const whole = (): Column => (unpacked ??= lastingly(() => unpackColumn(packed, length)));
  const column: Column =
    kind === "string"
      ? {
          kind,
          length,
          nulls,
          low: null,
          get codes() {
            return asStrings(whole()).codes;
          },
          get texts() {
            return asStrings(whole()).texts;
          },
        }
      : {
          kind,
          length,
          nulls,
          get values() {
            return asNumbers(whole()).values;
          },
          get low() {
            return isWide ? whole().low : null;
          },
        };
  DEFERRED.set(column, { packed, bytes, whole });
  return column;
}

export function deferredBytesOf(column: Column): number | undefined {
  return DEFERRED.get(column)?.bytes;
}

/** The same values in plain fields, which loops read faster. */
export function unpacked(column: Column): Column {
  return DEFERRED.get(column)?.whole() ?? column;
}

/** As `takeColumn`, but it unpacks only those rows. */
export function takeFew(column: Column, rows: Int32Array): Column {
  const packed = DEFERRED.get(column)?.packed;
  return packed ? unpackColumn(packed, column.length, rows) : takeColumn(column, rows);
}

export function packedFormOf(column: Column): Uint8Array {
  return DEFERRED.get(column)?.packed ?? briefly(() => laidOut(packColumn(column)));
}
