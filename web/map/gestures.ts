import { clamp } from "../page/format.ts";
import type { Point } from "./space.ts";
import type { Viewport } from "./viewport.ts";

export const KEYS_HINT = "Arrow keys pan, + and − zoom, 0 shows all";
/** A press that strays no further is a click or a tap, and no drag. */
const STRAY_PIXELS = 5;
const ARROWS = new Map<string, Point>([
  ["ArrowLeft", [1, 0]],
  ["ArrowRight", [-1, 0]],
  ["ArrowUp", [0, 1]],
  ["ArrowDown", [0, -1]],
]);

/** Lets mouse, fingers and keys on `canvas` move the viewport, and `pick` a pixel. */
export function steer(canvas: HTMLElement, viewport: Viewport, pick?: (at: Point) => void): void {
  const placeOf = ({ offsetX, offsetY }: MouseEvent): Point => [offsetX, offsetY];
  const held = new Map<number, Point>();
  let isDrag = false;

  canvas.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    canvas.setPointerCapture(event.pointerId);
    held.set(event.pointerId, placeOf(event));
    isDrag = held.size > 1;
  });
  canvas.addEventListener("pointerup", (event) => held.has(event.pointerId) && !isDrag && pick?.(placeOf(event)));
  canvas.addEventListener("lostpointercapture", ({ pointerId }) => held.delete(pointerId));
  canvas.addEventListener("pointermove", (event) => {
    const [from, to] = [held.get(event.pointerId), placeOf(event)];
    if (!from) return;
    isDrag ||= Math.hypot(to[0] - from[0], to[1] - from[1]) > STRAY_PIXELS;
    if (!isDrag) return;
    held.set(event.pointerId, to);
    const [, other] = [...held].find(([id]) => id !== event.pointerId) ?? [];
    if (!other) return viewport.pan([to[0] - from[0], to[1] - from[1]], canvas);
    const reach = ([left, top]: Point): number => Math.max(1, Math.hypot(left - other[0], top - other[1]));
    viewport.zoom(reach(to) / reach(from), canvas, other);
  });
  canvas.addEventListener("dblclick", (event) => viewport.zoom(event.shiftKey ? 0.5 : 2, canvas, placeOf(event)));
  canvas.addEventListener(
    "wheel",
    (event) => {
      event.preventDefault();
      // A pinch on a touchpad arrives as a faint turn of the wheel with Ctrl.
      const perUnit = event.deltaMode !== WheelEvent.DOM_DELTA_PIXEL ? 0.1 : event.ctrlKey ? 0.015 : 0.004;
      viewport.zoom(2 ** clamp(-event.deltaY * perUnit, -1, 1), canvas, placeOf(event));
    },
    { passive: false },
  );
  canvas.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const arrow = ARROWS.get(event.key);
    const pixels = event.shiftKey ? 4 : 48;
    if (arrow) viewport.pan([arrow[0] * pixels, arrow[1] * pixels], canvas);
    else if (event.key === "+" || event.key === "=") viewport.zoom(2, canvas);
    else if (event.key === "-") viewport.zoom(0.5, canvas);
    else if (event.key === "0" || event.key === "Home") viewport.fit();
    else if (event.key === "Enter") pick?.([canvas.clientWidth / 2, canvas.clientHeight / 2]);
    else return;
    event.preventDefault();
  });
}
