import type { Status } from "../../shared/wire/protocol/api.ts";
import { messageOf } from "../cluster/api.ts";
import { Refresher } from "../cluster/refresher.ts";
import { button, card, element } from "../page/dom.ts";
import { Bookmark } from "./bookmark.ts";
import { ChunkCard } from "./chunk-card.ts";
import { Controls, type Setting } from "./controls.ts";
import { DensityLayer } from "./density-layer.ts";
import { areDegrees, guessSurface, spaceFor } from "./guess.ts";
import { MapCanvas } from "./map-canvas.ts";
import type { Source } from "./picture.ts";
import { fetchCells, fetchColumns, fetchExtent, positionsIn, rowsOfCell } from "./queries.ts";
import { RowsCard } from "./rows-card.ts";
import type { Axes, Extent, Point, Range } from "./space.ts";
import { Viewport } from "./viewport.ts";

/** The two maps of one source: of its rows, and of its chunks. Their queries take turns, so only one is ever in flight. */
export class Explorer {
  private readonly viewport = new Viewport();
  private readonly density = new DensityLayer();
  private readonly map = new MapCanvas("Density map", this.viewport, this.density, (at) => this.pick(at));
  private readonly chunks = new ChunkCard(this.viewport);
  private readonly controls = new Controls((setting) => this.choose(setting));
  private readonly refresher = new Refresher((signal) => this.refresh(signal));
  /** Changes whenever the maps may have. */
  private stamp = "";
  /** The stamps at which the chunks and columns, and the extent, were last read. */
  private read: { catalog?: string; extent?: string } = {};
  private extent?: Extent;
  private readonly bookmark = new Bookmark();
  private isSurfaceChosen = false;
  private hasFailed = false;

  readonly densityCard = card(
    "Density",
    "density",
    [this.controls.element],
    this.map.element,
    element("footer", {}, this.map.readout, this.density.legend),
  );
  readonly chunkCard = this.chunks.element;
  readonly rows: RowsCard;

  constructor(openInConsole: (sql: string) => void) {
    const { canvas } = this.map;
    this.rows = new RowsCard(canvas, openInConsole, (listed) => {
      const { axes } = this.controls;
      this.density.marks = listed && axes ? positionsIn(listed, axes) : [];
      this.map.draw();
    });
    this.map.element.append(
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
      if (!this.viewport.isMoved) this.read.extent = undefined;
      this.restart();
    });
    new ResizeObserver(() => this.restart()).observe(canvas);
    // The user may be about to follow a link, which must have the latest move in it.
    for (const type of ["pointerleave", "blur"]) canvas.addEventListener(type, () => this.writeAddress(false));
  }

  get hasSource(): boolean {
    return this.controls.hasSources;
  }

  update(status: Status): void {
    const { controls } = this;
    const before = { source: controls.source.key, stamp: this.stamp };
    const isVisited = this.bookmark.read();
    controls.offerSources(status, (isVisited && this.bookmark.wanted?.source) || controls.source.value);
    this.chunks.layer.nodes = status.nodes.map(({ id }) => id);
    // Chunks also split and move between batches, which makes no new version.
    this.stamp = JSON.stringify([status.version, status.nodes.map(({ state, chunks }) => [state, chunks])]);
    if (isVisited || controls.source.key !== before.source) this.forget("source");
    else if (this.stamp !== before.stamp || this.hasFailed) this.refresher.renew();
  }

  private choose(setting: Setting): void {
    this.bookmark.wanted = undefined;
    this.forget(setting);
    this.writeAddress(true);
  }

  /** Drops all that follows from a setting, and reads it again. */
  private forget(setting: Setting): void {
    if (setting === "source") {
      this.read = {};
      this.controls.offerColumns([]);
      this.chunks.clear();
    }
    if (setting !== "measure") {
      this.isSurfaceChosen = setting === "surface";
      this.forgetSpace();
    }
    this.density.clear();
    this.map.draw();
    this.map.say("Reading…");
    this.restart();
  }

  private forgetSpace(): void {
    this.extent = this.read.extent = undefined;
    this.rows.close();
    this.density.clear();
    this.viewport.enter(undefined);
  }

  private restart(): void {
    this.densityCard.ariaBusy = "true";
    this.refresher.restart();
  }

  private writeAddress(isStep: boolean): void {
    const { controls, extent, viewport } = this;
    const on = extent || this.isSurfaceChosen ? controls.surface.value : undefined;
    const camera = viewport.isMoved ? viewport.camera : undefined;
    const frame = camera && extent && on === "Plane" ? ([extent.x, extent.y] as const) : undefined;
    this.bookmark.write({ ...controls.picture, on, camera, frame }, isStep);
  }

  /** Lists the rows of the nearest cell that has any. */
  private pick(at: Point): void {
    const [source, { view }] = [this.controls.source.value, this.map];
    const picked = view && this.density.pick(view, at);
    this.map.pointAt(picked?.at ?? at);
    if (source && picked) void this.rows.showCell(source, rowsOfCell(source, picked.grid, picked.cell), picked.place);
    else this.rows.close();
  }

  private async refresh(signal: AbortSignal): Promise<boolean> {
    const [source, { stamp }] = [this.controls.source.value, this];
    if (source === undefined || !this.densityCard.isConnected) return false;
    this.hasFailed = false;
    if (this.controls.isSourceMissing) {
      this.forgetSpace();
      this.chunks.clear();
      this.map.say(`There is no array or materialized view named ${this.controls.source.key}.`);
      this.densityCard.ariaBusy = "false";
      return false;
    }
    this.writeAddress(false);
    try {
      if (this.read.catalog !== stamp) await this.readCatalog(source, signal);
      this.read.catalog = stamp;
      this.map.say(await this.readRows(source, stamp, signal));
      this.writeAddress(false);
    } catch (error) {
      if (signal.aborted) return false;
      this.hasFailed = true;
      this.map.say(`The map cannot be brought up to date: ${messageOf(error)}`);
    }
    this.densityCard.ariaBusy = "false";
    this.map.draw();
    return !this.hasFailed;
  }

  private async readCatalog(source: Source, signal: AbortSignal): Promise<void> {
    const { controls } = this;
    // A view can be replaced by one with other columns.
    const axes = JSON.stringify(controls.axes);
    controls.offerColumns(await fetchColumns(source, signal));
    if (this.bookmark.wanted) this.isSurfaceChosen = controls.choose(this.bookmark.wanted);
    if (JSON.stringify(controls.axes) !== axes) this.forgetSpace();
    await this.chunks.read(source, signal);
  }

  /** Fetches the cells in sight. Returns the message to lay over the map, which may be empty. */
  private async readRows(source: Source, stamp: string, signal: AbortSignal): Promise<string> {
    const { axes } = this.controls;
    const title = "name" in source ? source.name : "The result";
    if (!axes) return `${title} has fewer than the two columns of numbers or times that a map needs.`;
    if (!this.viewport.isMoved && this.read.extent !== stamp) {
      const { frame, camera } = this.bookmark.wanted ?? {};
      const extent = frame ? { x: frame[0], y: frame[1], lon: frame[0] } : await fetchExtent(source, axes, signal);
      if (extent) this.showAll(axes, extent);
      else this.forgetSpace();
      if (camera) this.viewport.look(camera);
      this.read.extent = stamp;
      this.bookmark.wanted = undefined;
    }
    const { view } = this.map;
    if (!view || !this.extent) return `${title} has no rows to map yet. They appear here as batches land.`;
    const [grid, measure] = [view.grid(), this.controls.measure.value];
    const rows = this.density.set(view, grid, measure, await fetchCells(source, grid, measure, signal));
    if (this.controls.surface.value !== "Plane" && !areDegrees(this.extent))
      return `${axes[0].name} and ${axes[1].name} are not all degrees of longitude and latitude. The plane shows every row.`;
    return rows === 0 ? "No rows here. Fit shows them all." : "";
  }

  /** Puts all the rows in sight. While they stay within the extent that was read before, the picture keeps still. */
  private showAll(axes: Axes, extent: Extent): void {
    const holds = (outer: Range, inner: Range): boolean => outer[0] <= inner[0] && inner[1] <= outer[1];
    if (this.read.extent && this.extent && holds(this.extent.x, extent.x) && holds(this.extent.y, extent.y)) return;
    const { surface } = this.controls;
    this.extent = extent;
    this.chunks.layer.axes = axes;
    if (!this.isSurfaceChosen) surface.choose(guessSurface(axes, extent));
    this.viewport.enter(spaceFor(surface.value ?? "Plane", axes, extent));
  }
}
