import type { LayoutStatus } from "../../shared/wire/protocol/api.ts";
import { size, whole } from "../page/format.ts";
import { gauge, ListCard } from "../page/list-card.ts";

export function layoutsCard(): ListCard<LayoutStatus> {
  return new ListCard<LayoutStatus>(
    "Layouts",
    "an array changes layout when the counter of its current one reaches α",
    [
      { title: "Array", show: ({ array }) => array },
      { title: "Layout", kind: "prose", show: ({ layout }) => layout },
      { title: "State", show: stateOf },
      { title: "Skips", show: ({ skipped }) => (skipped === null ? "" : gauge(skipped)) },
      {
        title: "Counter",
        kind: "number",
        show: ({ counter, alpha }) =>
          counter === null ? "" : counter >= alpha ? "full" : `${counter.toFixed(1)} of ${alpha.toFixed(1)}`,
      },
      {
        title: "Switches",
        kind: "number",
        show: ({ state, switches }) => (state === "current" ? whole(switches) : ""),
      },
      { title: "Copy", kind: "number", show: ({ bytes }) => (bytes > 0 ? size(bytes) : "") },
    ],
    ({ state }) => state,
  );
}

/** An array that lies by position, and has no candidates, has nothing to show. */
export function worthShowing(layouts: readonly LayoutStatus[]): LayoutStatus[] {
  const arrays = new Set(
    layouts.flatMap(({ array, layout, pinned }) => (layout !== "position" || pinned ? array : [])),
  );
  return layouts.filter(({ array }) => arrays.has(array));
}

function stateOf({ state, pinned, coverage }: LayoutStatus): string {
  if (state === "building") return `building, ${Math.floor(100 * coverage)}%`;
  return pinned ? "pinned" : state;
}
