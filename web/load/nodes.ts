import type { NodeStatus } from "../../shared/wire/protocol/api.ts";
import { caption, card, element, swatch, table } from "../page/dom.ts";
import { size, whole } from "../page/format.ts";
import { nodeColour, onThemeChange } from "../page/theme.ts";

const COLUMNS = [
  { title: "Node" },
  { title: "State" },
  ...["Chunks", "Rows", "Stored"].map((title) => ({ title, kind: "number" })),
];

/** What each node holds, of all arrays. It is also the key to the nodes' colours. */
export class Nodes {
  private readonly body = element("tbody");
  private nodes: readonly NodeStatus[] = [];
  private readonly scroll = element("div", { class: "scroll", tabindex: "0" }, table(COLUMNS, this.body));
  readonly element = card("Nodes", "nodes", [caption("all arrays")], this.scroll);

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
