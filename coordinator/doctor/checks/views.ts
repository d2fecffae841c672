import type { Finding } from "../../../shared/wire/protocol/doctor.ts";
import { compileView } from "../../sql/index.ts";
import { finding } from "../causes.ts";
import type { Facts } from "../facts.ts";

/** Views that an earlier release stored, and that this one would not have made. */
export function checkViews({ catalog }: Facts): Finding[] {
  return catalog.namedViews.flatMap((view) => {
    const swapped = compileView(view, catalog).doubts.filter(({ kind }) => kind === "swapped axes");
    return [
      ...swapped.map(({ message }) => finding("warning", "swapped_axes", view.name, message)),
      ...(view.upgrade === "build" ? [finding("warning", "view_not_upgraded", view.name, "it holds no rows yet")] : []),
    ];
  });
}
