import { tableOfRows } from "../../shared/data/columns/table.ts";
import type { DataType, Value } from "../../shared/data/types.ts";
import { showValue } from "../../shared/data/values/display.ts";
import type { Plan, PlanOf } from "./plan.ts";
import { traitsOf } from "./traits.ts";

export function listing(columns: Record<string, DataType>, rows: readonly (readonly Value[])[]): PlanOf<"table"> {
  const fields = Object.entries(columns).map(([name, type]) => ({ name, type }));
  return { kind: "table", fields, table: tableOfRows(Object.values(columns), rows) };
}

/** A row for each of the columns of `plan`. If it `isKeyed`, those of its identity are shown as its key. */
export function describePlan(plan: Plan, isKeyed: boolean): Plan {
  const columns = {
    name: "string",
    type: "string",
    role: "string",
    key: "bool",
    nullable: "bool",
    low: "string",
    high: "string",
    chunk_length: "double",
  } as const;
  const guessed = plan.kind === "array" && plan.array.schema.guessed?.length ? plan.array.schema.guessed : undefined;
  const { dimensions, nullable, identity } = traitsOf(plan);
  const rows = plan.fields.map(({ name, type }, column) => {
    const dimension = dimensions[column];
    const bounds = [dimension?.low, dimension?.high].map((bound) =>
      typeof bound === "number" ? showValue(bound, type) : null,
    );
    return [
      name,
      type,
      dimension ? "dimension" : "attribute",
      Number(isKeyed && identity?.includes(column) === true),
      Number(nullable[column]),
      ...bounds,
      dimension?.chunkLength ?? null,
      ...(guessed ? [Number(guessed.includes(column))] : []),
    ];
  });
  return listing(guessed ? { ...columns, guessed: "bool" } : columns, rows);
}

/** Tables under `sys.`, each with its name. */
export type SystemTables = readonly (readonly [name: string, () => Plan])[];
