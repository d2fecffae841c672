import { contextOf, element, setText } from "../page/dom.ts";
import { canvasFont, colour, onThemeChange } from "../page/theme.ts";
import { KEYS_HINT, steer } from "./gestures.ts";
import type { Label, Point, View } from "./space.ts";
import type { Viewport } from "./viewport.ts";

/** What a map shows. */
export interface Layer {
  /** There is no `view` until the rows' extent is known. While it `isMoving`, speed counts for more than detail. */
  paint(context: CanvasRenderingContext2D, view: View | undefined, isMoving: boolean): void;
  /** Words for what is at a pixel, or for the whole. */
  read(view: View | undefined, at: Point | undefined): string;
}

/** New cells mostly come sooner than this after a move, and are then painted in full detail. */
const STILL_MS = 400;

/**
 * A canvas that follows the viewport, with a line that reads what is under the pointer or, for the keyboard, in the
 * middle.
 */
export class MapCanvas {
  readonly canvas: HTMLCanvasElement;
  private readonly words = element("span");
  readonly readout = element("p", { class: "readout" }, this.words);
  readonly element: HTMLElement;
  private readonly notice = element("p", { class: "notice", role: "status", hidden: "" });
  private pointer?: Point;
  private frame?: number;
  private moving?: number;

  constructor(
    label: string,
    private readonly viewport: Viewport,
    private readonly layer: Layer,
    pick?: (at: Point) => void,
  ) {
    const keys = KEYS_HINT + (pick ? ", Enter lists rows" : "");
    const canvas = element("canvas", { tabindex: "0", role: "application", "aria-label": `${label}. ${keys}.` });
    this.canvas = canvas;
    const hint = element("p", { class: "keys", "aria-hidden": "true" }, keys);
    this.element = element("div", { class: "map" }, canvas, element("span", { class: "crosshair" }), hint, this.notice);
    for (const type of ["pointerdown", "pointermove"] as const)
      canvas.addEventListener(type, ({ offsetX, offsetY }) => this.pointAt([offsetX, offsetY]));
    // A finger leaves as soon as it is lifted, which is when the readout can be seen.
    canvas.addEventListener("pointerleave", ({ pointerType }) => pointerType === "touch" || this.pointAt(undefined));
    canvas.addEventListener("blur", () => this.pointAt(undefined));
    canvas.addEventListener("keydown", () => this.pointAt(undefined, true));
    canvas.addEventListener("focus", () => canvas.matches(":focus-visible") && this.pointAt(undefined, true));
    steer(canvas, viewport, pick);
    viewport.onChange((byUser) => (byUser ? this.drawMoving() : this.draw()));
    onThemeChange(() => this.draw());
    new ResizeObserver(() => this.draw()).observe(canvas);
  }

  get view(): View | undefined {
    return this.viewport.view(this.canvas);
  }

  pointAt(at: Point | undefined, byKeys = false): void {
    this.canvas.classList.toggle("keyed", byKeys);
    this.pointer = at;
    this.updateReadout();
  }

  /** Lays a message over the map. The empty string takes it away. */
  say(message: string): void {
    setText(this.notice, message);
    this.notice.hidden = message === "";
  }

  draw(): void {
    clearTimeout(this.moving);
    this.moving = undefined;
    this.paintSoon();
  }

  private paintSoon(): void {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = undefined;
      const { canvas } = this;
      canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
      canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
      const context = contextOf(canvas);
      context.scale(devicePixelRatio, devicePixelRatio);
      this.layer.paint(context, this.view, this.moving !== undefined);
      this.updateReadout();
    });
  }

  private drawMoving(): void {
    clearTimeout(this.moving);
    this.moving = setTimeout(() => this.draw(), STILL_MS);
    this.paintSoon();
  }

  private updateReadout(): void {
    const { canvas } = this;
    const hasKeys = canvas.classList.contains("keyed");
    this.readout.ariaLive = hasKeys ? "polite" : "off";
    const at: Point | undefined = hasKeys ? [canvas.clientWidth / 2, canvas.clientHeight / 2] : this.pointer;
    setText(this.words, this.layer.read(this.view, at));
  }
}

/** Paints the ground, then what `paintRows` does, and over that the graticule and as many labels as have room. */
export function paintWorld(
  context: CanvasRenderingContext2D,
  view: View,
  hasLabels: boolean,
  paintRows: () => void,
): void {
  const [ground, { lines, labels }] = [view.ground(), view.graticule()];
  context.fillStyle = colour("ground");
  context.fill(ground);
  context.save();
  paintRows();
  context.restore();
  context.strokeStyle = colour("graticule");
  context.stroke(lines);
  context.stroke(ground);
  if (hasLabels) paintLabels(context, view, labels);
}

function paintLabels(context: CanvasRenderingContext2D, { width, height }: View, labels: readonly Label[]): void {
  context.font = canvasFont(11);
  context.textBaseline = "middle";
  const [ink, paper] = [colour("muted"), colour("label")];
  const taken: { left: number; right: number; top: number }[] = [];
  for (const { text, at, align } of labels) {
    const length = context.measureText(text).width;
    const left = align === "left" ? at[0] : at[0] - length / 2;
    const [right, top] = [left + length, at[1]];
    if (left < 2 || right > width - 2 || top < 8 || top > height - 8) continue;
    if (taken.some((other) => left < other.right + 10 && other.left < right + 10 && Math.abs(top - other.top) < 16))
      continue;
    taken.push({ left, right, top });
    context.fillStyle = paper;
    context.beginPath();
    context.roundRect(left - 3, top - 7.5, length + 6, 14, 4);
    context.fill();
    context.fillStyle = ink;
    context.fillText(text, left, top);
  }
}
