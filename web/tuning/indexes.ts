import type { IndexStatus } from "../../shared/wire/protocol/api.ts";
import { duration, size, whole } from "../page/format.ts";
import { gauge, ListCard } from "../page/list-card.ts";

export function indexesCard(): ListCard<IndexStatus> {
  return new ListCard<IndexStatus>(
    "Indexes",
    "a gain is what recent queries saved, less the index's cost",
    [
      { title: "Index", show: ({ name }) => name },
      { title: "On", show: ({ relation, column }) => `${relation} (${column})` },
      { title: "Covers", show: ({ state, coverage }) => (state === "dropped" ? state : gauge(coverage)) },
      { title: "Size", kind: "number", show: ({ bytes }) => size(bytes) },
      { title: "Uses", kind: "number", show: ({ uses }) => whole(uses) },
      {
        title: "Gain in time",
        kind: "number",
        show: ({ timeGainMs }) => (timeGainMs < 0 ? "−" : "") + duration(Math.abs(timeGainMs)),
      },
      { title: "In money", kind: "number", show: ({ moneyGain }) => moneyGain.toExponential(1).replaceAll("-", "−") },
      { title: "Why", kind: "prose", show: ({ reason }) => reason },
    ],
    ({ state }) => state,
  );
}
