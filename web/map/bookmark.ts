import { currentPage, currentParameters, noteParameters } from "../page/address.ts";
import { type Picture, parametersOf, pictureIn } from "./picture.ts";

/** Keeps the map's picture and the address the same, whichever of them changes. */
export class Bookmark {
  /** What the address asks for, until the map knows enough to show it. */
  wanted?: Picture;
  /** The parameters that were last read from the address, or written to it. */
  private known?: string;

  /** Returns whether the user has gone to another address, whose picture is then `wanted`. */
  read(): boolean {
    const parameters = currentParameters();
    if (`${parameters}` === this.known) return false;
    this.known = `${parameters}`;
    this.wanted = pictureIn(parameters);
    return true;
  }

  /** Leaves an address alone whose own picture is yet to be shown. Back undoes a change that `isStep`. */
  write(picture: Picture, isStep: boolean): void {
    if (this.wanted || currentPage() !== "cluster" || `${currentParameters()}` !== this.known) return;
    const parameters = parametersOf(picture);
    this.known = `${parameters}`;
    noteParameters(parameters, isStep);
  }
}
