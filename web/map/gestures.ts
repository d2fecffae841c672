import { clamp } from "../page/format.ts";
import type { Point } from "./space.ts";
import type { Viewport } from "./viewport.ts";

export const KEYS_HINT = "Arrow keys pan, + and − zoom, 0 shows all";
const ARROWS = new Map<string, Point>([
  ["ArrowLeft", [1, 0]],
  ["ArrowRight", [-1, 0]],
  ["ArrowUp", [0, 1]],
  ["ArrowDown", [0, -1]],
]);

export function zoomMiddle({ clientWidth, clientHeight }: HTMLElement, viewport: Viewport, factor: number): void {
  viewport.zoom(factor, [clientWidth / 2, clientHeight / 2], clientWidth, clientHeight);
}

/** Lets mouse, fingers and keys on `canvas` move the viewport. */
export function steer(canvas: HTMLElement, viewport: Viewport): void {
  const pan = (by: Point): void => viewport.pan(by, canvas.clientWidth, canvas.clientHeight);
  const zoom = (factor: number, about: Point): void =>
    viewport.zoom(factor, about, canvas.clientWidth, canvas.clientHeight);
  const placeOf = ({ offsetX, offsetY }: MouseEvent): Point => [offsetX, offsetY];
  const held = new Map<number, Point>();

  canvas.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    canvas.setPointerCapture(event.pointerId);
    held.set(event.pointerId, placeOf(event));
  });
  canvas.addEventListener("lostpointercapture", ({ pointerId }) => held.delete(pointerId));
  canvas.addEventListener("pointermove", (event) => {
    const [from, to] = [held.get(event.pointerId), placeOf(event)];
    if (!from) return;
    held.set(event.pointerId, to);
    const [, other] = [...held].find(([id]) => id !== event.pointerId) ?? [];
    if (!other) return pan([to[0] - from[0], to[1] - from[1]]);
    const reach = ([left, top]: Point): number => Math.max(1, Math.hypot(left - other[0], top - other[1]));
    zoom(reach(to) / reach(from), other);
  });
  canvas.addEventListener("dblclick", (event) => zoom(event.shiftKey ? 0.5 : 2, placeOf(event)));
  canvas.addEventListener(
    "wheel",
    (event) => {
      event.preventDefault();
      // A pinch on a touchpad arrives as a faint turn of the wheel with Ctrl.
      const perUnit = event.deltaMode !== WheelEvent.DOM_DELTA_PIXEL ? 0.1 : event.ctrlKey ? 0.015 : 0.004;
      zoom(2 ** clamp(-event.deltaY * perUnit, -1, 1), placeOf(event));
    },
    { passive: false },
  );
  canvas.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const arrow = ARROWS.get(event.key);
    const pixels = event.shiftKey ? 4 : 48;
    if (arrow) pan([arrow[0] * pixels, arrow[1] * pixels]);
    else if (event.key === "+" || event.key === "=") zoomMiddle(canvas, viewport, 2);
    else if (event.key === "-") zoomMiddle(canvas, viewport, 0.5);
    else if (event.key === "0" || event.key === "Home") viewport.fit();
    else return;
    event.preventDefault();
  });
}
