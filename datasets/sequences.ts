import { EVERYWHERE, type Patch } from "./dataset.ts";

const PATCH_WIDTH = 0.05;
const PERIOD = 4;

function patchAt(start: number): Patch {
  return [start, start + PATCH_WIDTH];
}

/** Where each batch of a sequence lands, by its number from 0. */
export const SEQUENCES = {
  random: (): Patch => EVERYWHERE,
  /** The same patch again and again. */
  correlated: (): Patch => patchAt(0.4),
  /** A few patches in turn. */
  periodic: (batch: number): Patch => patchAt(0.1 + (batch % PERIOD) / PERIOD),
  /** A patch that moves by a fifth of its width each time. */
  drifting: (batch: number): Patch => patchAt(((batch * PATCH_WIDTH) / 5) % (1 - PATCH_WIDTH)),
} satisfies Record<string, (batch: number) => Patch>;

export type SequenceName = keyof typeof SEQUENCES;
