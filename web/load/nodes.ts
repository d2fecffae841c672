import type { NodeStatus } from "../../shared/wire/protocol/api.ts";
import { card, element, swatch } from "../page/dom.ts";
import { size, whole } from "../page/format.ts";
import { nodeColour, onThemeChange } from "../page/theme.ts";

/** What each node holds, of all arrays. It is also the key to the nodes' colours. */
export class Nodes {
  private readonly body = element("tbody");
  private nodes: readonly NodeStatus[] = [];
  readonly element = card(
    "Nodes",
    "nodes",
    [element("p", { class: "caption" }, "all arrays")],
    element(
      "div",
      { class: "scroll" },
      element(
        "table",
        {},
        element(
          "thead",
          {},
          element(
            "tr",
            {},
            ...["Node", "State"].map((title) => element("th", { scope: "col" }, title)),
            ...["Chunks", "Rows", "Stored"].map((title) => element("th", { scope: "col", class: "number" }, title)),
          ),
        ),
        this.body,
      ),
    ),
  );

  constructor() {
    onThemeChange(() => this.draw());
  }

  update(nodes: readonly NodeStatus[]): void {
    if (JSON.stringify(nodes) === JSON.stringify(this.nodes)) return;
    this.nodes = nodes;
    this.draw();
  }

  private draw(): void {
    const lines = this.nodes.map(({ id, state, address, chunks, rows, bytes }, i) =>
      element(
        "tr",
        {},
        element("th", { scope: "row", title: address ?? "" }, swatch(nodeColour(i)), id),
        element("td", { class: state }, state),
        ...[whole(chunks), whole(rows), size(bytes)].map((text) => element("td", { class: "number" }, text)),
      ),
    );
    this.body.replaceChildren(...lines);
  }
}
