/** Figures as SVG, drawn by Vega-Lite. They have no background, and their colours read on both light and dark pages. */
import { parse, View } from "vega";
import { type Config, compile, type TopLevelSpec } from "vega-lite";

export interface Panel {
  readonly title: string;
  /** The labels go beside the groups of bars. */
  readonly labels: readonly string[];
  /** Each has a value for each label. */
  readonly series: readonly { readonly name: string; readonly values: readonly number[] }[];
}

export interface Figure {
  readonly title: string;
  readonly panels: readonly Panel[];
}

export const INK = "#767d86";
const GRID = "#767d8640";
/** Okabe and Ito's palette, which colour-blind readers can tell apart. */
const COLOURS = ["#E69F00", "#999999", "#56B4E9", "#009E73", "#CC79A7"];
const [WIDTH, MOST_COLUMNS] = [880, 4];

const STYLE: Config = {
  background: "transparent",
  font: "Helvetica, Arial, sans-serif",

  view: { stroke: null },
  title: { color: INK, fontSize: 15, anchor: "start", offset: 10 },
  header: { title: null, labelColor: INK, labelFontSize: 12, labelFontWeight: "bold", labelPadding: 4 },
  axis: {
    title: null,
    labelColor: INK,
    labelFontSize: 11,
    gridColor: GRID,
    domain: false,
    ticks: false,
    labelPadding: 5,
    labelLimit: 0,
  },
  axisQuantitative: { tickCount: 4 },
  legend: { title: null, labelColor: INK, labelFontSize: 12, labelLimit: 0, orient: "top", symbolStrokeWidth: 3 },
  text: { color: INK, align: "left" },
  range: { category: COLOURS },
};

export async function render(spec: TopLevelSpec & { title: string }): Promise<string> {
  const svg = await new View(parse(compile(spec, { config: STYLE }).spec), { renderer: "none" }).toSVG();
  // A page shows the file as one image, so it needs one title, and not Vega's roles and classes for each mark.
  return `${svg.replace(/ (class|role|aria-\w+)="[^"]*"/g, "").replace(">", `><title>${spec.title}</title>`)}\n`;
}

/** The panels side by side, each with its own scale of values, under one legend. */
export function svgOf({ title, panels }: Figure): Promise<string> {
  const values = panels.flatMap(({ title: panel, labels, series }) =>
    series.flatMap(({ name, values }) => values.map((value, i) => ({ panel, name, label: labels[i], value }))),
  );
  const columns = Math.min(MOST_COLUMNS, panels.length);
  const inOrder = <F extends string>(field: F) => ({ field, type: "nominal", sort: null }) as const;
  const [label, name, value] = [inOrder("label"), inOrder("name"), { field: "value", type: "quantitative" } as const];
  return render({
    title,
    data: { values },
    columns,
    facet: { ...inOrder("panel"), sort: panels.map((panel) => panel.title) },
    spec: {
      width: (WIDTH - 180) / columns - 40,
      height: { step: 11 },
      encoding: { y: label, yOffset: name, x: value },
      layer: [
        { mark: { type: "bar", height: 9 }, encoding: { color: name } },
        { mark: { type: "text", dx: 3, fontSize: 10 }, encoding: { text: { ...value, format: ",.2~r" } } },
      ],
    },
    resolve: { scale: { x: "independent" } },
    spacing: 30,
  });
}
