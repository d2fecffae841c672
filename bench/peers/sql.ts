/** The SQL that DuckDB and PostgreSQL have in common. `a` and `b` are the two rows of a pair. */
import { type Aggregate, namesOf, type Workload } from "../workloads/workload.ts";

/** Whether two rows on a plane match. */
export function planeMatch({ fields, shape: { kind, radius } }: Workload): string {
  const axes = namesOf(fields).slice(0, 2);
  if (kind === "box") return axes.map((axis) => `abs(a.${axis} - b.${axis}) <= ${radius}`).join(" AND ");
  return `${squaredDistance(axes)} <= ${radius ** 2}`;
}

export function squaredDistance(axes: readonly string[]): string {
  return axes.map((axis) => `(a.${axis} - b.${axis}) * (a.${axis} - b.${axis})`).join(" + ");
}

/** The aggregates as a select list, over inputs whose names start with `prefix`. */
export function aggregated({ aggregates }: Workload, prefix: string, count = "count(*)"): string {
  const sqlOf = (each: Aggregate): string =>
    each.kind === "count" ? `${count}::INTEGER` : `${each.kind}(${prefix}${each.of})`;
  return aggregates.map((each) => `${sqlOf(each)} AS ${each.name}`).join();
}

/** Assignments that merge the aggregates of `d` into those of `t`. */
export function merged({ aggregates }: Workload): string {
  const sqlOf = ({ name, kind }: Aggregate): string =>
    kind === "count" ? `t.${name} + d.${name}` : `${kind === "min" ? "least" : "greatest"}(t.${name}, d.${name})`;
  return aggregates.map((each) => `${each.name} = ${sqlOf(each)}`).join();
}

/** More items for a select list: the aggregates' inputs from `row`, each named with `prefix`. */
export function carried({ aggregates }: Workload, row: string, prefix: string): string {
  return aggregates.map((each) => (each.kind === "count" ? "" : `, ${row}${each.of} AS ${prefix}${each.of}`)).join("");
}
