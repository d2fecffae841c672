import { element, table } from "./dom.ts";

const LONGEST_VALUE = 500;
const NUMBER = /^(-?\d+(\.\d+)?(e[+-]?\d+)?|NaN|-?Infinity)$/;

export interface TextRows {
  readonly names: readonly string[];
  readonly rows: readonly (readonly (string | null)[])[];
}

/** Where a result stands, and scrolls. */
export function resultRegion(label: string): HTMLElement {
  return element("div", { class: "result", tabindex: "0", role: "region", "aria-label": label });
}

/** Each row begins with its own of `leads`, if there are those. */
export function resultTable({ names, rows }: TextRows, leads?: readonly HTMLElement[]): HTMLElement {
  const columns = names.map((title, i) => {
    const values = rows.flatMap((row) => row[i] ?? []);
    return { title, kind: values.length > 0 && values.every((value) => NUMBER.test(value)) ? "number" : "" };
  });
  const lines = rows.map((row, index) => {
    const cells = row.map((value, i) => element("td", { class: columns[i].kind }, shown(value)));
    return element("tr", {}, ...(leads ? [element("td", {}, leads[index])] : []), ...cells);
  });
  return table(leads ? [{ title: "Go to" }, ...columns] : columns, element("tbody", {}, ...lines));
}

function shown(value: string | null): Node | string {
  if (value === null) return element("i", {}, "NULL");
  return value.length > LONGEST_VALUE ? `${value.slice(0, LONGEST_VALUE)}…` : value;
}
