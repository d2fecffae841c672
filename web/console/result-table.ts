import { element } from "../page/dom.ts";
import type { FirstRows } from "./first-rows.ts";

const LONGEST_VALUE = 500;
const NUMBER = /^(-?\d+(\.\d+)?(e[+-]?\d+)?|NaN|-?Infinity)$/;

export function resultTable({ names, rows }: FirstRows): HTMLElement {
  const kinds = names.map((_, i) => {
    const values = rows.flatMap((row) => row[i] ?? []);
    return { class: values.length > 0 && values.every((value) => NUMBER.test(value)) ? "number" : "" };
  });
  const head = element("tr", {}, ...names.map((name, i) => element("th", { scope: "col", ...kinds[i] }, name)));
  const lines = rows.map((row) => element("tr", {}, ...row.map((value, i) => element("td", kinds[i], shown(value)))));
  return element("table", {}, element("thead", {}, head), element("tbody", {}, ...lines));
}

function shown(value: string | null): Node | string {
  if (value === null) return element("i", {}, "NULL");
  return value.length > LONGEST_VALUE ? `${value.slice(0, LONGEST_VALUE)}…` : value;
}
