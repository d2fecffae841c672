/** The messages that make and read the copies of runs in a layout. */
import type { Layout } from "../layouts/layout.ts";
import type { SizedChunk } from "./messages.ts";

export interface NamedLayout {
  readonly id: number;
  readonly layout: Layout;
}

/** These runs may be read from their copies. */
export interface Arranged extends NamedLayout {
  readonly runs: ReadonlySet<number>;
}

export interface ArrangeRequest extends NamedLayout {
  readonly chunks: readonly SizedChunk[];
  /** As in an `IndexRequest`. */
  readonly isPolite: boolean;
}

export interface ArrangeReply {
  readonly runs: readonly number[];
  /** The rows that it had to copy, and the time that that took, less its pauses. */
  readonly rows: number;
  readonly ms: number;
}
