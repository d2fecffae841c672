/** Spares a survey the rows of files whose schemas say all that it would find. */

import { tableOfRows } from "../../shared/data/columns/table.ts";
import { axisNamed, positionsAmong } from "../../shared/data/geometry/position-names.ts";
import { foldName } from "../../shared/data/schema.ts";
import { RESERVED_PREFIX, type SourceBlock, type SourceField } from "../../shared/data/source.ts";
import type { DataType } from "../../shared/data/types.ts";
import { angleUnitOf, statedAngleUnit } from "../../shared/data/values/angles.ts";
import type { AssignmentOutline } from "../../shared/wire/protocol/batches.ts";
import type { Sample } from "../sources.ts";

/**
 * Samples with the columns of `samples` and no rows, or undefined if a value could change a type: in a computed column,
 * in text that may spell an angle or a dimension, or in a column that the files give different types.
 */
export async function outlinesOf(
  samples: readonly Sample[],
  expected: readonly string[],
  assignments: readonly AssignmentOutline[],
  dims: readonly string[] = [],
): Promise<Sample[] | undefined> {
  const types = new Map<string, DataType>();
  const outlines: Sample[] = [];
  const namesOf = (name: string): string[] => [
    name,
    ...assignments.filter(({ reads }) => foldName(reads[0]) === foldName(name)).map((each) => each.name),
  ];
  const isSettled = ({ name: own, type, unit, typing = "declared", mayVary }: SourceField): boolean =>
    namesOf(own).every((name) => {
      const folded = foldName(name);
      const isSame = (types.get(folded) ?? type) === type;
      types.set(folded, type);
      // Of `b` and `B`, the second may be a dimension under the name `B_2`.
      const isDimension = dims.some((each) => [each, each.replace(/_\d+$/, "")].map(foldName).includes(folded));
      const isRead = isDimension || axisNamed(name) || angleUnitOf(name) || statedAngleUnit(unit);
      return isSame && typing === "declared" && !mayVary && !(isRead && dependsOnValues(type));
    });
  if (!assignments.every(({ isRename }) => isRename)) return undefined;
  for (const sample of samples) {
    const first = await sample.firstBlock?.(expected);
    if (!first?.fields.every((field) => field.name.startsWith(RESERVED_PREFIX) || isSettled(field))) return undefined;
    // A renamed column that the file lacks is computed, or is an error.
    const given = new Set(first.fields.flatMap(({ name }) => namesOf(name)));
    if (!assignments.every(({ name }) => given.has(name))) return undefined;
    const table = tableOfRows(
      first.fields.map(({ type }) => type),
      [],
    );
    outlines.push(sampleOf({ ...first, table }));
  }
  const positions = positionsAmong([...types.keys()]).flatMap(({ names }) => names);
  return positions.some((name) => dependsOnValues(types.get(foldName(name)))) ? undefined : outlines;
}

/** Whether only the values tell if a column of this type can be a dimension. */
function dependsOnValues(type: DataType | undefined): boolean {
  return type === "string" || type === "bool";
}

function sampleOf(block: SourceBlock): Sample {
  return {
    async *sample() {
      yield block;
    },
  };
}
