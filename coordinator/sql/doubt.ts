import type { Span } from "./text.ts";

/**
 * Something that has a meaning, but probably not the one that its writer intended. A new statement is refused for it.
 * A view that is stored must go on working, so it keeps that meaning.
 */
export type Doubt = { readonly at: Span; readonly message: string } & (
  | { readonly kind: "swapped axes" | "lost digits" }
  /** With the clause `over` after the `shape`, the join says plainly that the equality is no axis. */
  | { readonly kind: "axis or equality"; readonly shape: Span; readonly over: string }
);
