import { box } from "./box.ts";
import { l1, l2, linf } from "./norms.ts";
import { offsets } from "./offsets.ts";
import type { ShapeKind } from "./shape.ts";
import { sphere } from "./sphere.ts";

export const SHAPES = new Map<string, ShapeKind>([
  ["L1", l1],
  ["L2", l2],
  ["LINF", linf],
  ["BOX", box],
  ["OFFSETS", offsets],
  ["SPHERE", sphere],
]);
