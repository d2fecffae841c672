/** What a map shows, as its address holds it. Whatever is absent, or makes no sense, is guessed instead. */
import type { Camera, Range } from "./space.ts";

/** An array or a view by its name, or the result of a query. */
export type Source = { readonly name: string } | { readonly query: string };

export interface Picture {
  readonly source?: Source;
  /** These four are keys of the controls' options. */
  readonly x?: string;
  readonly y?: string;
  readonly on?: string;
  readonly colour?: string;
  /** Absent while the map follows the rows. */
  readonly camera?: Camera;
  /** On a plane, the ranges that a zoom of 1 shows. The rows may have spread since. */
  readonly frame?: readonly [x: Range, y: Range];
}

export function pictureIn(parameters: URLSearchParams): Picture {
  const text = (key: string): string | undefined => parameters.get(key) || undefined;
  const numbers = (key: string, count: number): number[] | undefined => {
    const all = text(key)?.split(",").map(Number);
    return all?.length === count && all.every((value) => Math.abs(value) <= 1e300) ? all : undefined;
  };
  const [name, query, at, zoom, frame] = [
    text("show"),
    text("query"),
    numbers("at", 2),
    numbers("zoom", 1),
    numbers("frame", 4),
  ];
  return {
    source: query ? { query } : name ? { name } : undefined,
    x: text("x"),
    y: text("y"),
    on: text("on"),
    colour: text("colour"),
    camera: at && zoom && { centre: [at[0], at[1]], zoom: zoom[0] },
    frame: frame && [
      [frame[0], frame[1]],
      [frame[2], frame[3]],
    ],
  };
}

export function parametersOf({ source, x, y, on, colour, camera, frame }: Picture): URLSearchParams {
  const texts = {
    ...(source && "name" in source ? { show: source.name } : source),
    ...{ x, y, on, colour },
    at: camera?.centre.join(),
    zoom: camera?.zoom.toString(),
    frame: frame?.join(),
  };
  return new URLSearchParams(Object.entries(texts).flatMap(([key, text]) => (text === undefined ? [] : [[key, text]])));
}
