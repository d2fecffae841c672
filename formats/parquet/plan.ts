import { DataType, type Field } from "apache-arrow";
import type { SchemaTree } from "hyparquet";
import { fail } from "../../shared/base/errors.ts";
import { checkLimit } from "../../shared/base/limits.ts";
import { foldName } from "../../shared/data/schema.ts";
import { PROBLEM_COLUMN, RESERVED_PREFIX, type Unreadable } from "../../shared/data/source.ts";
import { schemaIn } from "../arrow/messages.ts";
import type { ReadOptions } from "../common/format.ts";
import { besidePoints, isLonOrLat, wantsPoints } from "../common/geometry.ts";
import { type Metadata, timedeltasIn, unitIn } from "../common/writer-metadata.ts";
import type { ColumnPlan } from "./column-plan.ts";
import { DERIVED_GEOMETRY, geometryOf } from "./geometry.ts";
import { annotationOf, conversionOf, durationOf } from "./values.ts";

export interface Plan {
  readonly columns: readonly ColumnPlan[];
  readonly unreadable: readonly Unreadable[];
}

/** Decides which of a file's columns are read, and as what. */
export function planOf(metadata: Metadata, root: SchemaTree, options: ReadOptions): Plan {
  const { expected } = options;
  checkLimit(root.children.length, "sourceColumns", "the number of columns");
  const wanted = new Set(expected.map(foldName));
  const geometry = geometryOf(metadata, root);
  const hasOwnPosition = root.children.some(({ element }) => isLonOrLat(element.name));
  // Such a file gives no lon and lat, so a new array can be made of the other columns that are named.
  if (geometry?.obstacle && (!hasOwnPosition || geometry.hasOtherMeridian) && wantsPoints({ expected }))
    fail("bad_input", `${geometry.obstacle}. An array without lon and lat can take its other columns`);
  const isDerived = geometry !== undefined && metadata.get(DERIVED_GEOMETRY) === geometry.node.element.name;
  const isRedundant = isDerived && (hasOwnPosition || !expected.some(isLonOrLat));
  const points = isRedundant ? undefined : geometry?.points;
  const arrowFields = arrowFieldsIn(metadata);
  const timedeltas = timedeltasIn(metadata);

  const columns: ColumnPlan[] = [];
  const unreadable: Unreadable[] = [];
  for (const node of root.children) {
    const { element, children } = node;
    if (isRedundant && node === geometry.node) continue;
    if (points && node === geometry?.node) {
      const finish: ColumnPlan["finish"] = (read) => points.finish(read).filter(({ name }) => name !== PROBLEM_COLUMN);
      columns.push(wantsPoints(options) ? points : { ...points, finish });
      continue;
    }
    const name = points ? besidePoints(element.name) : element.name;
    if (node === geometry?.node) {
      unreadable.push({ name, type: "geometry", obstacle: geometry.obstacle });
      continue;
    }
    const isFlat = children.length === 0 && element.repetition_type !== "REPEATED";
    const field = arrowFields.get(element.name);
    // fastparquet stores a duration as a time of day, in microseconds.
    const isTimeOfDay = /^TIME(?:_MICROS)?$/.test(annotationOf(element) ?? "");
    const perSecond = DataType.isDuration(field?.type)
      ? 1000 ** field.type.unit
      : isTimeOfDay && timedeltas.has(element.name) && 1e6;
    const conversion = perSecond ? durationOf(element, perSecond) : conversionOf(element, wanted.has(foldName(name)));
    if (!conversion || !isFlat || name.startsWith(RESERVED_PREFIX)) {
      unreadable.push({ name, type: describe(node) });
      continue;
    }
    const unit = field && unitIn(field.metadata);
    columns.push({
      leaves: [{ path: [root, node], convert: (stored) => [conversion.convert(stored)] }],
      finish: ([column]) => [
        { name, ...(unit && { unit }), ...(conversion.settle?.(column) ?? { type: conversion.type, column }) },
      ],
    });
  }
  return { columns, unreadable };
}

/**
 * Writers that are built on Arrow keep its schema, which says more than Parquet's. One that is damaged says nothing.
 */
function arrowFieldsIn(metadata: Metadata): Map<string, Field> {
  try {
    const { fields } = schemaIn(Buffer.from(metadata.get("ARROW:schema") ?? "", "base64"));
    return new Map(fields.map((field) => [field.name, field]));
  } catch {
    return new Map();
  }
}

function describe({ element, children }: SchemaTree): string {
  if (element.repetition_type === "REPEATED") return "list";
  return annotationOf(element)?.toLowerCase() ?? (children.length > 0 ? "struct" : "binary");
}
