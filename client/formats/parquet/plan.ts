import type { FileMetaData, SchemaTree } from "hyparquet";
import type { Column } from "../../../shared/columns/column.ts";
import { fail } from "../../../shared/errors.ts";
import type { TypedColumn } from "../../../shared/formats/exact-values.ts";
import { besidePoints, isLonOrLat, type PointOptions, wantsPoints } from "../../../shared/formats/geometry.ts";
import { PROBLEM_COLUMN, RESERVED_PREFIX } from "../../../shared/formats/source.ts";
import { checkLimit } from "../../../shared/limits.ts";
import { foldName } from "../../../shared/schema.ts";
import { geometryOf } from "./geometry.ts";
import type { Convert } from "./pages.ts";
import { annotationOf, conversionOf } from "./values.ts";

/** A stored column that is not repeated. */
export interface Leaf {
  /** From the schema's root down to it. */
  readonly path: SchemaTree[];
  readonly convert: Convert;
}

/** How one of the file's columns becomes some of a block's. */
export interface ColumnPlan {
  readonly leaves: readonly Leaf[];
  /** Takes the same rows of all that its leaves convert to. */
  finish(columns: readonly Column[]): (TypedColumn & { readonly name: string })[];
}

export interface Plan {
  readonly columns: readonly ColumnPlan[];
  readonly unreadable: readonly { readonly name: string; readonly type: string }[];
}

/** Decides which of a file's columns are read, and as what. */
export function planOf(metadata: FileMetaData, root: SchemaTree, options: PointOptions): Plan {
  const { expected } = options;
  checkLimit(root.children.length, "sourceColumns", "the number of columns");
  const wanted = new Set(expected.map(foldName));
  const geometry = geometryOf(metadata, root);
  const hasOwnPosition = root.children.some(({ element }) => isLonOrLat(element.name));
  // Such a file gives no lon and lat, so a new array can be made of the other columns that are named.
  if (geometry?.obstacle && !hasOwnPosition && wantsPoints({ expected }))
    fail("bad_input", `${geometry.obstacle}. An array without lon and lat can take its other columns`);
  const points = geometry?.points;

  const columns: ColumnPlan[] = [];
  const unreadable: { name: string; type: string }[] = [];
  for (const node of root.children) {
    const { element, children } = node;
    if (points && node === geometry?.node) {
      const finish: ColumnPlan["finish"] = (read) => points.finish(read).filter(({ name }) => name !== PROBLEM_COLUMN);
      columns.push(wantsPoints(options) ? points : { ...points, finish });
      continue;
    }
    const name = points ? besidePoints(element.name) : element.name;
    const isFlat = children.length === 0 && element.repetition_type !== "REPEATED";
    const isOurs = name.startsWith(RESERVED_PREFIX) || node === geometry?.node;
    const conversion = isFlat && !isOurs ? conversionOf(element, wanted.has(foldName(name))) : undefined;
    if (!conversion) {
      unreadable.push({ name, type: node === geometry?.node ? "geometry" : describe(node) });
      continue;
    }
    columns.push({
      leaves: [{ path: [root, node], convert: (stored) => [conversion.convert(stored)] }],
      finish: ([column]) => [{ name, ...(conversion.settle?.(column) ?? { type: conversion.type, column }) }],
    });
  }
  return { columns, unreadable };
}

function describe({ element, children }: SchemaTree): string {
  if (element.repetition_type === "REPEATED") return "list";
  return annotationOf(element)?.toLowerCase() ?? (children.length > 0 ? "struct" : "binary");
}
