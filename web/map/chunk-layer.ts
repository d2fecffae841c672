import { counted, size } from "../page/format.ts";
import { colour, nodeColour } from "../page/theme.ts";
import { type Layer, paintWorld } from "./map-canvas.ts";
import { type Chunk, MOST_CHUNKS } from "./queries.ts";
import type { Axes, Point, View } from "./space.ts";

/** How long a chunk stays marked after it has moved, or after the last batch that wrote to it. */
export const MARK_MS = 6000;

interface Tracked extends Chunk {
  /** Whether the chunk's size has changed since the chunks were last listed. */
  readonly isWritten: boolean;
  readonly move?: { readonly from: string; readonly atMs: number };
}

/** Each chunk's bounds in the colour of its home. Chunks that have no bounds along the axes are laid out as tiles. */
export class ChunkLayer implements Layer {
  nodes: readonly string[] = [];
  axes?: Axes;
  private chunks = new Map<string, Tracked>();
  private setAtMs = 0;
  private drawn?: { context: CanvasRenderingContext2D; shapes: [Tracked, Path2D][]; areTiles: boolean };

  get isEmpty(): boolean {
    return this.chunks.size === 0;
  }

  clear(): void {
    this.chunks = new Map();
  }

  set(chunks: readonly Chunk[]): void {
    const earlier = this.chunks;
    this.setAtMs = performance.now();
    this.chunks = new Map();
    for (const chunk of chunks) {
      // Two stages of a view can each have a chunk of one id.
      let key = `${chunk.id}`;
      while (this.chunks.has(key)) key += "+";
      const old = earlier.get(key);
      const move = old?.home && old.home !== chunk.home ? { from: old.home, atMs: this.setAtMs } : old?.move;
      this.chunks.set(key, { ...chunk, move, isWritten: old !== undefined && old.bytes !== chunk.bytes });
    }
  }

  paint(context: CanvasRenderingContext2D, view: View | undefined): void {
    const chunks = [...this.chunks.values()];
    const boxes = chunks.flatMap((chunk): [Tracked, Path2D][] => {
      const [x, y] = this.axes?.map(({ name }) => chunk.bounds.get(name)) ?? [];
      return view && x && y ? [[chunk, view.box(x, y)]] : [];
    });
    const areTiles = boxes.length === 0;
    const shapes = areTiles ? tiles(chunks, context.canvas) : boxes;
    this.drawn = { context, shapes, areTiles };
    if (view && !areTiles) paintWorld(context, view, false, () => this.paintShapes(context, shapes));
    else this.paintShapes(context, shapes);
  }

  read(_view: View | undefined, at: Point | undefined): string {
    if (!this.drawn || this.isEmpty) return "";
    const { context, shapes, areTiles } = this.drawn;
    const isUnder = ([, shape]: [Tracked, Path2D]): boolean =>
      at !== undefined && context.isPointInPath(shape, at[0] * devicePixelRatio, at[1] * devicePixelRatio);
    const [chunk] = shapes.findLast(isUnder) ?? [];
    if (!chunk) {
      const count = (this.chunks.size === MOST_CHUNKS ? "the largest " : "") + counted(shapes.length, "chunk");
      return areTiles ? `${count}, as tiles: not cut along these axes` : count;
    }
    const { id, home, rows, bytes, move } = chunk;
    return [
      home === null ? `chunk ${id}, lost` : `chunk ${id} on ${home}`,
      ...(move ? [`was on ${move.from}`] : []),
      ...(rows === null || bytes === null ? [] : [counted(rows, "row"), size(bytes)]),
    ].join(" · ");
  }

  private paintShapes(context: CanvasRenderingContext2D, shapes: readonly [Tracked, Path2D][]): void {
    const colours = new Map<string | null, string>(this.nodes.map((id, i) => [id, nodeColour(i)]));
    const homeless = nodeColour(-1);
    const isRecent = (atMs: number): boolean => performance.now() - atMs < MARK_MS;
    context.lineJoin = "round";
    for (const [{ home, isWritten }, shape] of shapes) {
      context.fillStyle = context.strokeStyle = colours.get(home) ?? homeless;
      context.globalAlpha = isWritten && isRecent(this.setAtMs) ? 0.9 : 0.32;
      context.fill(shape);
      context.globalAlpha = 0.8;
      context.stroke(shape);
    }
    context.globalAlpha = 1;
    context.lineWidth = 1.75;
    context.strokeStyle = colour("text");
    for (const [{ move }, shape] of shapes) if (move && isRecent(move.atMs)) context.stroke(shape);
  }
}

function tiles(chunks: readonly Tracked[], { clientWidth, clientHeight }: HTMLElement): [Tracked, Path2D][] {
  let pitch = 44;
  while (pitch > 2 && Math.floor(clientWidth / pitch) * Math.floor(clientHeight / pitch) < chunks.length) pitch--;
  const across = Math.max(1, Math.min(chunks.length, Math.floor(clientWidth / pitch)));
  const left = (clientWidth - across * pitch) / 2;
  const top = (clientHeight - Math.ceil(chunks.length / across) * pitch) / 2;
  const [margin, side] = [0.08 * pitch, 0.84 * pitch];
  return chunks.map((chunk, i) => {
    const path = new Path2D();
    path.rect(left + (i % across) * pitch + margin, top + Math.floor(i / across) * pitch + margin, side, side);
    return [chunk, path];
  });
}
