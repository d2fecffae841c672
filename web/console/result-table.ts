import { element, table } from "../page/dom.ts";
import type { FirstRows } from "./first-rows.ts";

const LONGEST_VALUE = 500;
const NUMBER = /^(-?\d+(\.\d+)?(e[+-]?\d+)?|NaN|-?Infinity)$/;

export function resultTable({ names, rows }: FirstRows): HTMLElement {
  const columns = names.map((title, i) => {
    const values = rows.flatMap((row) => row[i] ?? []);
    return { title, kind: values.length > 0 && values.every((value) => NUMBER.test(value)) ? "number" : "" };
  });
  const cellOf = (value: string | null, i: number): HTMLElement =>
    element("td", { class: columns[i].kind }, shown(value));
  return table(columns, element("tbody", {}, ...rows.map((row) => element("tr", {}, ...row.map(cellOf)))));
}

function shown(value: string | null): Node | string {
  if (value === null) return element("i", {}, "NULL");
  return value.length > LONGEST_VALUE ? `${value.slice(0, LONGEST_VALUE)}…` : value;
}
