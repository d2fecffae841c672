import type { Camera, Point, Space, View } from "./space.ts";

/** Where the user is looking. Both maps share one, and so move together. */
export class Viewport {
  private seen?: { readonly space: Space; readonly camera: Camera };
  private readonly listeners: ((byUser: boolean) => void)[] = [];
  /** Whether the user has moved the view. Until then, it follows the rows as they spread. */
  isMoved = false;

  onChange(listener: (byUser: boolean) => void): void {
    this.listeners.push(listener);
  }

  get camera(): Camera | undefined {
    return this.seen?.camera;
  }

  enter(space: Space | undefined): void {
    this.seen = space && { space, camera: space.home };
    this.isMoved = false;
    for (const listener of this.listeners) listener(false);
  }

  view({ clientWidth: width, clientHeight: height }: HTMLElement): View | undefined {
    return width > 0 && height > 0 ? this.seen?.space.view(this.seen.camera, width, height) : undefined;
  }

  /** Drags the picture on `canvas` by some pixels. */
  pan([right, down]: Point, canvas: HTMLElement): void {
    const centre = this.view(canvas)?.invert(canvas.clientWidth / 2 - right, canvas.clientHeight / 2 - down);
    if (centre) this.move({ centre });
  }

  /** Zooms so that what is at the pixel `about` stays there. */
  zoom(factor: number, canvas: HTMLElement, about: Point = [canvas.clientWidth / 2, canvas.clientHeight / 2]): void {
    const anchor = this.view(canvas)?.invert(...about);
    this.move({ zoom: (this.seen?.camera.zoom ?? 1) * factor });
    // On a sphere a pan also turns the picture, so the first leaves the anchor a little off.
    for (let pass = 0; anchor && pass < 2; pass++) {
      const [left, top] = this.view(canvas)?.project(anchor) ?? about;
      this.pan([about[0] - left, about[1] - top], canvas);
    }
  }

  fit(): void {
    this.enter(this.seen?.space);
    for (const listener of this.listeners) listener(true);
  }

  /** Puts the camera where a user once had it. */
  look(camera: Camera): void {
    this.move(camera, false);
  }

  private move(change: Partial<Camera>, byUser = true): void {
    if (!this.seen) return;
    const { space, camera } = this.seen;
    this.seen = { space, camera: space.limit({ ...camera, ...change }) };
    this.isMoved = true;
    for (const listener of this.listeners) listener(byUser);
  }
}
