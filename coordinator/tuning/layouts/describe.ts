import { columnsOfLayout, type Layout } from "../../../shared/compute/layouts/layout.ts";
import { columnsOfSplit } from "../../../shared/compute/layouts/qd-tree.ts";
import { fieldsOf } from "../../../shared/data/schema.ts";
import type { ArrayDefinition } from "../../catalog/index.ts";

export function describeLayout(layout: Layout, { schema }: ArrayDefinition): string {
  const names = columnsOfLayout(layout)
    .map((column) => fieldsOf(schema)[column].name)
    .join(", ");
  switch (layout.kind) {
    case "position":
      return "position";
    case "sorted":
      return `sorted by (${names})`;
    case "zorder":
      return `zorder (${names})`;
    case "qdtree":
      return `qdtree of ${columnsOfSplit(layout.root).length + 1} blocks (${names})`;
  }
}
