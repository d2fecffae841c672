import uPlot from "uplot";
import { caption, card, element, setText, swatch } from "../page/dom.ts";
import { clamp } from "../page/format.ts";
import { canvasFont, colour } from "../page/theme.ts";

export interface Series {
  readonly label: string;
  readonly colour: string;
  /** One for each batch. Null where a node had no part in it. */
  readonly values: readonly (number | null)[];
}

export interface ChartKind {
  readonly title: string;
  readonly shape: "stacked bars" | "lines";
  show(value: number): string;
}

/** With fewer batches than this, bars keep their width and leave room for more. */
const LEAST_SLOTS = 20;
const MOVES = new Map([
  ["ArrowLeft", -1],
  ["ArrowRight", 1],
  ["Home", -Infinity],
  ["End", Infinity],
]);

/** A chart of some figures of each recent batch, with a legend that shows their values for one batch. */
export class Chart {
  readonly element: HTMLElement;
  private readonly caption = caption();
  private readonly legend = element("ul", { class: "legend" });
  private readonly empty = element("p", { class: "empty" }, "No batches since the coordinator started.");
  private readonly area: HTMLElement;
  private plot?: uPlot;
  /** What the plot was made for. It has to be made anew for other series or colours. */
  private look = "";
  private versions: readonly number[] = [];
  private series: readonly Series[] = [];
  private ceiling = 1;
  private marked?: number;

  /** `pick` is told the index of the batch that the user points at, or that there is none. */
  constructor(
    private readonly kind: ChartKind,
    pick: (index: number | undefined) => void,
  ) {
    const label = `${kind.title}. The left and right arrow keys pick a batch.`;
    this.area = element("div", { class: "plot", tabindex: "0", role: "application", "aria-label": label });
    this.element = card(kind.title, "chart", [this.caption], this.empty, this.area, this.legend);
    const pickNear = (index: number): void => pick(clamp(index, 0, this.versions.length - 1));
    this.area.addEventListener("pointermove", ({ clientX }) => {
      if (this.plot)
        pickNear(Math.round(this.plot.posToVal(clientX - this.plot.over.getBoundingClientRect().left, "x")));
    });
    for (const type of ["pointerleave", "blur"]) this.area.addEventListener(type, () => pick(undefined));
    this.area.addEventListener("keydown", (event) => {
      const move = MOVES.get(event.key);
      if (move === undefined) return;
      event.preventDefault();
      pickNear((this.marked ?? this.versions.length - 1) + move);
    });
    new ResizeObserver(() => this.plot?.setSize(this.size)).observe(this.area);
  }

  private get size(): { width: number; height: number } {
    return { width: this.area.clientWidth, height: this.area.clientHeight };
  }

  set(versions: readonly number[], series: readonly Series[]): void {
    this.versions = versions;
    this.series = series;
    this.empty.hidden = versions.length > 0;
    this.area.hidden = this.legend.hidden = versions.length === 0;
    if (versions.length === 0) return;
    const isStacked = this.kind.shape === "stacked bars";
    // A stack is drawn as bars of the running totals, the tallest first.
    const drawn = isStacked ? stacked(series).toReversed() : series;
    this.ceiling = ceilingFor(versions.map((_, i) => Math.max(...drawn.map(({ values }) => values[i] ?? 0))));
    const data: uPlot.AlignedData = [versions.map((_, i) => i), ...drawn.map(({ values }) => [...values])];
    const look = JSON.stringify([colour("muted"), series.map(({ label, colour }) => [label, colour])]);
    if (look === this.look) {
      this.plot?.setData(data);
      // Once the chart is full its scales stay the same, and uPlot would keep the old versions under the bars.
      this.plot?.redraw(false, true);
      return;
    }
    this.look = look;
    this.plot?.destroy();
    this.plot = new uPlot(this.optionsFor(drawn, isStacked), data, this.area);
  }

  /** Shows in the legend the batch at `index`, or else the latest. */
  read(index: number | undefined, caption: string): void {
    if (index !== this.marked) {
      this.marked = index;
      this.plot?.redraw(false);
    }
    setText(this.caption, caption);
    this.caption.ariaLive = this.legend.ariaLive =
      this.area.matches(":focus-visible") && index !== undefined ? "polite" : "off";
    const items = this.series.map(({ label, colour, values }) => {
      const value = values.at(index ?? -1) ?? null;
      const figure = element("b", {}, value === null ? "–" : this.kind.show(value));
      return element("li", {}, swatch(colour), element("span", {}, label), " ", figure);
    });
    this.legend.replaceChildren(...items);
  }

  private optionsFor(drawn: readonly Series[], areBars: boolean): uPlot.Options {
    const axis = { stroke: colour("muted"), font: canvasFont(11), ticks: { show: false }, gap: 4 };
    const bars = uPlot.paths.bars?.({ size: [0.78, 24] });
    return {
      ...this.size,
      padding: [8, 12, 0, 0],
      legend: { show: false },
      cursor: { show: false },
      scales: {
        x: { time: false, range: () => [-0.6, Math.max(LEAST_SLOTS, this.versions.length) - 0.4] },
        y: { range: () => [0, this.ceiling] },
      },
      axes: [
        {
          ...axis,
          size: 22,
          grid: { show: false },
          incrs: [1, 2, 5, 10, 20, 50],
          values: (_plot, indexes) => indexes.map((i) => (i in this.versions ? `v${this.versions[i]}` : "")),
        },
        {
          ...axis,
          size: 56,
          space: 28,
          grid: { stroke: colour("graticule"), width: 1 },
          values: (_plot, values) => values.map(this.kind.show),
        },
      ],
      series: [
        {},
        ...drawn.map(({ colour }): uPlot.Series => {
          if (areBars) return { fill: colour, width: 0, paths: bars, points: { show: false } };
          const points = { show: () => this.versions.length < LEAST_SLOTS, size: 4, fill: colour };
          return { stroke: colour, width: 1.5, points };
        }),
      ],
      hooks: { draw: [(plot) => this.paintMark(plot)] },
    };
  }

  private paintMark(plot: uPlot): void {
    if (this.marked === undefined) return;
    const [left, right] = [-0.5, 0.5].map((side) => plot.valToPos((this.marked ?? 0) + side, "x", true));
    plot.ctx.save();
    plot.ctx.fillStyle = colour("mark");
    plot.ctx.fillRect(left, plot.bbox.top, right - left, plot.bbox.height);
    plot.ctx.restore();
  }
}

/** The top of the scale. One bulk load would flatten all the small batches, so a rare giant runs off the top. */
function ceilingFor(heights: readonly number[]): number {
  const sorted = heights.toSorted((a, b) => a - b);
  const usual = sorted[Math.round(0.9 * (sorted.length - 1))];
  return 1.1 * (sorted.findLast((height) => height <= 3 * usual) || sorted.at(-1) || 1);
}

function stacked(series: readonly Series[]): Series[] {
  let totals: number[] = [];
  return series.map((each) => {
    totals = each.values.map((value, i) => (totals[i] ?? 0) + (value ?? 0));
    return { ...each, values: totals };
  });
}
