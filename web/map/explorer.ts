import type { Status } from "../../shared/wire/protocol/api.ts";
import { messageOf } from "../cluster/api.ts";
import { Refresher } from "../cluster/refresher.ts";
import { button, card, element } from "../page/dom.ts";
import { ChunkLayer, MARK_MS } from "./chunk-layer.ts";
import { Controls, type Setting } from "./controls.ts";
import { DensityLayer } from "./density-layer.ts";
import { areDegrees, guessSurface } from "./guess.ts";
import { MapCanvas } from "./map-canvas.ts";
import { plane } from "./plane.ts";
import { type Extent, fetchCells, fetchChunks, fetchColumns, fetchExtent } from "./queries.ts";
import type { Axes, Range } from "./space.ts";
import { sphere } from "./sphere.ts";
import type { Sight } from "./sphere-grid.ts";
import { Viewport } from "./viewport.ts";

/**
 * The two maps of one array or view: of its rows, and of its chunks. Their queries take turns, so only one is ever in
 * flight.
 */
export class Explorer {
  private readonly viewport = new Viewport();
  private readonly density = new DensityLayer();
  private readonly chunks = new ChunkLayer();
  private readonly densityMap = new MapCanvas("Density map", this.viewport, this.density);
  private readonly chunkMap = new MapCanvas("Map of chunks", this.viewport, this.chunks);
  private readonly controls = new Controls((setting) => this.change(setting));
  private readonly refresher = new Refresher((signal) => this.refresh(signal));
  /** Changes whenever the maps may have. */
  private stamp = "";
  /** The stamps at which the chunks and columns, and the extent, were last read. */
  private read: { catalog?: string; extent?: string } = {};
  private extent?: Extent;
  private isSurfaceChosen = false;
  private hasFailed = false;
  private unmarking?: number;

  readonly densityCard = card(
    "Density",
    "density",
    [this.controls.element],
    this.densityMap.element,
    element("footer", {}, this.densityMap.readout, this.density.legend),
  );
  readonly chunkCard = card(
    "Chunks by home",
    "chunks",
    [element("p", { class: "key" }, keyTo("written"), keyTo("moved"))],
    this.chunkMap.element,
    element("footer", {}, this.chunkMap.readout),
  );

  constructor() {
    const { canvas } = this.densityMap;
    this.densityMap.element.append(
      element(
        "div",
        { class: "zoom" },
        button("+", () => this.viewport.zoom(2, canvas), { "aria-label": "Zoom in" }),
        button("−", () => this.viewport.zoom(0.5, canvas), { "aria-label": "Zoom out" }),
        button("Fit", () => this.viewport.fit(), { title: "Show all the rows" }),
      ),
    );
    this.viewport.onChange((byUser) => {
      if (!byUser) return;
      // The user asks to see all the rows, which may by now lie closer together.
      if (!this.viewport.isMoved) this.extent = this.read.extent = undefined;
      this.restart();
    });
    new ResizeObserver(() => this.restart()).observe(canvas);
  }

  get source(): string | undefined {
    return this.controls.source.value;
  }

  update(status: Status): void {
    const before = { source: this.source, stamp: this.stamp };
    this.controls.offerSources(status, new URLSearchParams(location.hash.slice(1)).get("show") ?? undefined);
    this.chunks.nodes = status.nodes.map(({ id }) => id);
    // Chunks also split and move between batches, which makes no new version.
    this.stamp = JSON.stringify([status.version, status.nodes.map(({ state, chunks }) => [state, chunks])]);
    if (this.source !== before.source) this.change("source");
    else if (this.stamp !== before.stamp || this.hasFailed) this.refresher.renew();
  }

  private change(setting: Setting): void {
    if (setting === "source") {
      const hash = this.source === undefined ? "" : new URLSearchParams({ show: this.source });
      history.replaceState(null, "", `#${hash}`);
      this.read = {};
      this.controls.offerColumns([]);
      this.chunks.clear();
      this.chunkMap.say("");
    }
    if (setting !== "measure") {
      this.isSurfaceChosen = setting === "surface";
      this.forgetSpace();
    }
    this.density.clear();
    this.densityMap.draw();
    this.densityMap.say("Reading…");
    this.restart();
  }

  private restart(): void {
    this.densityCard.ariaBusy = "true";
    this.refresher.restart();
  }

  private forgetSpace(): void {
    this.extent = this.read.extent = undefined;
    this.density.clear();
    this.viewport.enter(undefined);
  }

  private async refresh(signal: AbortSignal): Promise<boolean> {
    const { source, stamp } = this;
    if (source === undefined) return false;
    this.hasFailed = false;
    try {
      if (this.read.catalog !== stamp) await this.readCatalog(source, signal);
      this.read.catalog = stamp;
      this.densityMap.say(await this.readRows(source, stamp, signal));
    } catch (error) {
      if (signal.aborted) return false;
      this.hasFailed = true;
      this.densityMap.say(`The map cannot be brought up to date: ${messageOf(error)}`);
      if (this.read.catalog === undefined) this.chunkMap.say("The chunks cannot be listed just now.");
    }
    this.densityCard.ariaBusy = "false";
    this.densityMap.draw();
    return !this.hasFailed;
  }

  private async readCatalog(source: string, signal: AbortSignal): Promise<void> {
    // A view can be replaced by one with other columns.
    const axes = JSON.stringify(this.controls.axes);
    this.controls.offerColumns(await fetchColumns(source, signal));
    if (JSON.stringify(this.controls.axes) !== axes) this.forgetSpace();
    this.chunks.set(await fetchChunks(source, signal));
    this.chunkMap.say(this.chunks.isEmpty ? "No chunks yet." : "");
    this.chunkMap.draw();
    clearTimeout(this.unmarking);
    // Without further batches, nothing else would take the marks away.
    this.unmarking = setTimeout(() => this.chunkMap.draw(), MARK_MS + 50);
  }

  /** Fetches the cells in sight. Returns the message to lay over the map, which may be empty. */
  private async readRows(source: string, stamp: string, signal: AbortSignal): Promise<string> {
    const { axes } = this.controls;
    if (!axes)
      return `A map needs two columns of numbers or times, and “${source}” has fewer. The console can read it.`;
    if (!this.viewport.isMoved && this.read.extent !== stamp) {
      const extent = await fetchExtent(source, axes, signal);
      if (extent) this.frame(axes, extent);
      else this.forgetSpace();
      this.read.extent = stamp;
    }
    const grid = this.densityMap.view?.grid();
    if (!grid || !this.extent) return `${source} has no rows to map yet. They appear here as batches land.`;
    const measure = this.controls.measure.value;
    const cells = await fetchCells(source, grid, measure, signal);
    this.density.set(grid, measure, cells);
    if (this.controls.surface.value !== "Plane" && !areDegrees(this.extent))
      return `${axes[0].name} and ${axes[1].name} are not all degrees of longitude and latitude. The plane shows every row.`;
    return cells.length === 0 ? "No rows here. Fit shows them all." : "";
  }

  /** Puts all the rows in sight. While they stay within the last extent, the picture keeps still. */
  private frame(axes: Axes, extent: Extent): void {
    const holds = (outer: Range, inner: Range): boolean => outer[0] <= inner[0] && inner[1] <= outer[1];
    if (this.extent && holds(this.extent.x, extent.x) && holds(this.extent.y, extent.y)) return;
    this.extent = extent;
    this.chunks.axes = axes;
    if (!this.isSurfaceChosen) this.controls.surface.choose(guessSurface(axes, extent));
    const surface = this.controls.surface.value;
    const sight: Sight = areDegrees(extent)
      ? [extent.lon, extent.y]
      : [
          [0, 360],
          [-90, 90],
        ];
    this.viewport.enter(
      surface === "Plane" ? plane(axes, [extent.x, extent.y]) : sphere(axes, sight, surface === "Sky"),
    );
  }
}

function keyTo(mark: "written" | "moved"): HTMLElement {
  return element("span", {}, element("span", { class: `swatch ${mark}` }), `just ${mark}`);
}
