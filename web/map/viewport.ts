import type { Camera, Point, Space, View } from "./space.ts";

/** Where the user is looking. Both maps share one, and so move together. */
export class Viewport {
  private seen?: { readonly space: Space; readonly camera: Camera };
  private readonly listeners: ((byUser: boolean) => void)[] = [];
  /** Until the user moves it, it follows the rows as they spread. */
  isMoved = false;

  onChange(listener: (byUser: boolean) => void): void {
    this.listeners.push(listener);
  }

  enter(space: Space | undefined): void {
    this.seen = space && { space, camera: space.home };
    this.isMoved = false;
    for (const listener of this.listeners) listener(false);
  }

  view(width: number, height: number): View | undefined {
    return width > 0 && height > 0 ? this.seen?.space.view(this.seen.camera, width, height) : undefined;
  }

  /** Drags the picture by some pixels of a map of this size. */
  pan([right, down]: Point, width: number, height: number): void {
    const centre = this.view(width, height)?.invert(width / 2 - right, height / 2 - down);
    if (centre) this.move({ centre });
  }

  /** Keeps what is at the pixel `about` there. */
  zoom(factor: number, about: Point, width: number, height: number): void {
    const anchor = this.view(width, height)?.invert(...about);
    this.move({ zoom: (this.seen?.camera.zoom ?? 1) * factor });
    // On a sphere a pan also turns the picture, so the first leaves the anchor a little off.
    for (let pass = 0; anchor && pass < 2; pass++) {
      const [left, top] = this.view(width, height)?.project(anchor) ?? about;
      this.pan([about[0] - left, about[1] - top], width, height);
    }
  }

  fit(): void {
    this.enter(this.seen?.space);
    for (const listener of this.listeners) listener(true);
  }

  private move(change: Partial<Camera>): void {
    if (!this.seen) return;
    const { space, camera } = this.seen;
    this.seen = { space, camera: space.limit({ ...camera, ...change }) };
    this.isMoved = true;
    for (const listener of this.listeners) listener(true);
  }
}
