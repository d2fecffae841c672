import { withRows } from "../../shared/data/columns/table.ts";
import type { DataType, Value } from "../../shared/data/types.ts";
import { showValue } from "../../shared/data/values/display.ts";
import type { Plan, PlanOf } from "./plan.ts";
import { traitsOf } from "./traits.ts";

export function listing(columns: Record<string, DataType>, rows: readonly (readonly Value[])[]): PlanOf<"table"> {
  const fields = Object.entries(columns).map(([name, type]) => ({ name, type }));
  return { kind: "table", ...withRows(fields, rows) };
}

/** A table with a row for each item. Each column gives its type, and how its value follows from an item. */
export function listingOf<Item>(
  items: readonly Item[],
  columns: Record<string, readonly [DataType, (item: Item, index: number) => Value]>,
): PlanOf<"table"> {
  const types = Object.fromEntries(Object.entries(columns).map(([name, [type]]) => [name, type]));
  const rows = items.map((item, index) => Object.values(columns).map(([, read]) => read(item, index)));
  return listing(types, rows);
}

/** A row for each of the columns of `plan`. If it `isKeyed`, those of its identity are shown as its key. */
export function describePlan(plan: Plan, isKeyed: boolean): Plan {
  const guessed = (plan.kind === "array" && plan.array.schema.guessed) || [];
  const { dimensions, nullable, identity = [] } = traitsOf(plan);
  const shown = (bound: number | null = null, type: DataType): Value =>
    bound === null ? null : showValue(bound, type);
  const columns = plan.fields.flatMap((field, column) =>
    field.name === "" ? [] : { ...field, column, dimension: dimensions[column] },
  );
  return listingOf(columns, {
    name: ["string", ({ name }) => name],
    type: ["string", ({ type }) => type],
    role: ["string", ({ dimension }) => (dimension ? "dimension" : "attribute")],
    key: ["bool", ({ column }) => Number(isKeyed && identity.includes(column))],
    nullable: ["bool", ({ column }) => Number(nullable[column])],
    low: ["string", ({ type, dimension }) => shown(dimension?.low, type)],
    high: ["string", ({ type, dimension }) => shown(dimension?.high, type)],
    chunk_length: ["double", ({ dimension }) => dimension?.chunkLength ?? null],
    ...(guessed.length > 0 && { guessed: ["bool", ({ column }) => Number(guessed.includes(column))] }),
  });
}

/** Tables under `sys.`, each with its name. */
export type SystemTables = readonly (readonly [name: string, () => Plan])[];
