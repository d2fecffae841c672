import type { Status } from "../shared/wire/protocol/api.ts";
import { Batches } from "./load/batches.ts";
import { Nodes } from "./load/nodes.ts";
import { Explorer } from "./map/explorer.ts";
import { element } from "./page/dom.ts";
import { welcome } from "./page/welcome.ts";
import { indexesCard } from "./tuning/indexes.ts";
import { layoutsCard, worthShowing } from "./tuning/layouts.ts";

/** The first page: the maps, and how the cluster is doing. */
export class ClusterPage {
  private readonly explorer: Explorer;
  private readonly greeting = welcome();
  private readonly nodes = new Nodes();
  private readonly batches = new Batches();
  private readonly indexes = indexesCard();
  private readonly layouts = layoutsCard();
  readonly element: HTMLElement;

  constructor(openInConsole: (sql: string) => void) {
    const { densityCard, rows, chunkCard } = (this.explorer = new Explorer(openInConsole));
    this.element = element(
      "div",
      { class: "panels cluster" },
      this.greeting,
      densityCard,
      rows.element,
      element("div", { class: "side" }, chunkCard, this.nodes.element),
      ...[this.batches, this.indexes, this.layouts].map((part) => part.element),
    );
  }

  update(status: Status): void {
    const { explorer } = this;
    explorer.update(status);
    this.greeting.hidden = explorer.hasSource;
    explorer.densityCard.hidden = explorer.chunkCard.hidden = !explorer.hasSource;
    this.nodes.update(status.nodes);
    this.batches.update(status);
    this.indexes.update(status.indexes);
    this.layouts.update(worthShowing(status.layouts));
  }
}
