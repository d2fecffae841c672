/** Figures as SVG: a title, a legend, and panels of lines or of bars. */

export interface Series {
  readonly name: string;
  readonly values: readonly number[];
}

export interface Panel {
  readonly title: string;
  /** Under the points of the lines, or beside the groups of bars. */
  readonly labels: readonly string[];
  readonly series: readonly Series[];
}

export interface Figure {
  readonly title: string;
  readonly kind: "lines" | "bars";
  readonly panels: readonly Panel[];
}

const WIDTH = 920;
const HEAD = 56;
const MOST_COLUMNS = 4;
const BAR = 9;
/** Okabe and Ito's, which colour-blind readers can tell apart. */
const COLOURS = ["#E69F00", "#999999", "#56B4E9", "#009E73", "#CC79A7"];

type ColourOf = (series: Series) => string;

export function svgOf({ title, kind, panels }: Figure): string {
  const names = [...new Set(panels.flatMap(({ series }) => series.map(({ name }) => name)))];
  const colourOf: ColourOf = ({ name }) => COLOURS[names.indexOf(name)];
  const columns = Math.min(MOST_COLUMNS, panels.length);
  const width = WIDTH / columns;
  const height =
    kind === "lines" ? Math.min(280, 0.75 * width) : 44 + panels[0].labels.length * (names.length + 1) * BAR;
  const drawn = panels.map((panel, i) => {
    const body = (kind === "lines" ? linesOf : barsOf)(panel, width, height, colourOf);
    const place = `translate(${(i % columns) * width} ${HEAD + Math.floor(i / columns) * height})`;
    return `<g transform="${place}">${text(panel.title, width / 2, 12, "middle", "bold")}\n${body.join("\n")}</g>`;
  });
  const legend = names.map(
    (name, i) =>
      `<rect x="${12 + 140 * i}" y="31" width="14" height="10" fill="${COLOURS[i]}"/>${text(name, 31 + 140 * i, 40)}`,
  );
  const size = `width="${WIDTH}" height="${Math.ceil(HEAD + Math.ceil(panels.length / columns) * height)}"`;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="sans-serif" font-size="11">`,
    `<title>${escaped(title)}</title>`,
    `<rect ${size} fill="white"/><g font-size="14">${text(title, 12, 20, "start", "bold")}</g>`,
    ...legend,
    ...drawn,
    "</svg>\n",
  ].join("\n");
}

function linesOf({ labels, series }: Panel, width: number, height: number, colourOf: ColourOf): string[] {
  const [left, right, top, bottom] = [44, width - 18, 22, height - 28];
  const ticks = ticksFor(series);
  const x = (i: number): number => Math.round(left + ((right - left) * i) / Math.max(1, labels.length - 1));
  const y = (value: number): number => Math.round(bottom - ((bottom - top) * value) / ticks[ticks.length - 1]);
  const every = Math.ceil((labels.length * 36) / width);
  return [
    ...ticks.map((tick) => rule(left, y(tick), right, y(tick)) + text(String(tick), left - 5, y(tick) + 4, "end")),
    ...labels.flatMap((label, i) => (i % every === 0 ? text(label, x(i), bottom + 14, "middle") : [])),
    ...series.map((each) => {
      const points = each.values.map((value, i) => `${x(i)},${y(value)}`).join(" ");
      return `<polyline points="${points}" fill="none" stroke="${colourOf(each)}" stroke-width="1.8"/>`;
    }),
  ];
}

function barsOf({ labels, series }: Panel, width: number, height: number, colourOf: ColourOf): string[] {
  const [left, right, top, bottom] = [
    12 + 6.2 * Math.max(...labels.map(({ length }) => length)),
    width - 44,
    22,
    height - 22,
  ];
  const ticks = ticksFor(series);
  const x = (value: number): number => Math.round(left + ((right - left) * value) / ticks[ticks.length - 1]);
  const step = (bottom - top) / labels.length;
  return [
    ...ticks.map((tick) => rule(x(tick), top, x(tick), bottom) + text(String(tick), x(tick), bottom + 13, "middle")),
    ...labels.map((label, i) => text(label, x(0) - 6, top + (i + 0.5) * step, "end")),
    ...series.flatMap((each, s) =>
      each.values.map((value, i) => {
        const y = top + i * step + s * BAR;
        const bar = `<rect x="${x(0)}" y="${y}" width="${x(value) - x(0)}" height="${BAR - 1}" fill="${colourOf(each)}"/>`;
        return `${bar}<g font-size="9">${text(String(Number(value.toPrecision(2))), x(value) + 3, y + BAR - 2)}</g>`;
      }),
    ),
  ];
}

/** Round numbers from 0 to just above the largest value. */
function ticksFor(series: readonly Series[]): number[] {
  const largest = Math.max(...series.flatMap(({ values }) => values)) || 1;
  const power = 10 ** Math.floor(Math.log10(largest / 5));
  const step = [1, 2, 5].map((factor) => factor * power).find((each) => 5 * each >= largest) ?? 10 * power;
  return Array.from({ length: Math.ceil(largest / step) + 1 }, (_, i) => Number((i * step).toPrecision(3)));
}

function rule(x1: number, y1: number, x2: number, y2: number): string {
  return `<path d="M${x1} ${y1}L${x2} ${y2}" stroke="#ddd"/>`;
}

function text(content: string, x: number, y: number, anchor = "start", weight = "normal"): string {
  return `<text x="${Math.round(x)}" y="${Math.round(y)}" text-anchor="${anchor}" font-weight="${weight}">${escaped(content)}</text>`;
}

function escaped(content: string): string {
  return content.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
}
