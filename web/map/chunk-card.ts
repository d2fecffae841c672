import { card, element } from "../page/dom.ts";
import { ChunkLayer, MARK_MS } from "./chunk-layer.ts";
import { MapCanvas } from "./map-canvas.ts";
import type { Source } from "./picture.ts";
import { fetchChunks } from "./queries.ts";
import type { Viewport } from "./viewport.ts";

/** The map of a source's chunks. */
export class ChunkCard {
  readonly layer = new ChunkLayer();
  readonly element: HTMLElement;
  private readonly map: MapCanvas;
  private unmarking?: number;

  constructor(viewport: Viewport) {
    this.map = new MapCanvas("Map of chunks", viewport, this.layer);
    const key = element("p", { class: "key" }, keyTo("written"), keyTo("moved"));
    this.element = card("Chunks by home", "chunks", [key], this.map.element, element("footer", {}, this.map.readout));
  }

  clear(): void {
    this.layer.clear();
    this.map.say("");
  }

  async read(source: Source, signal: AbortSignal): Promise<void> {
    const isStored = "name" in source;
    this.layer.set(isStored ? await fetchChunks(source.name, signal) : []);
    this.map.say(!isStored ? "A result has no chunks." : this.layer.isEmpty ? "No chunks yet." : "");
    this.map.draw();
    clearTimeout(this.unmarking);
    // Without further batches, nothing else would take the marks away.
    this.unmarking = setTimeout(() => this.map.draw(), MARK_MS + 50);
  }
}

function keyTo(mark: "written" | "moved"): HTMLElement {
  return element("span", {}, element("span", { class: `swatch ${mark}` }), `just ${mark}`);
}
