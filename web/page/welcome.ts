import { addressOf } from "./address.ts";
import { element } from "./dom.ts";

/** Stands in for the maps while the cluster has nothing to map. */
export function welcome(): HTMLElement {
  const url = new URL(".", location.href).href.replace(/\/$/, "");
  return element(
    "section",
    { class: "card welcome", hidden: "" },
    element("h2", {}, "No arrays yet"),
    element("p", {}, "Load a file with two columns of positions, and its map appears here."),
    element("pre", {}, `arrayview load stars stars.csv --create --dims ra,dec --url ${url}`),
    element(
      "p",
      {},
      "Or create an array in ",
      element("a", { href: addressOf("console") }, "the console"),
      ". To see a cluster at work, run ",
      element("code", {}, "arrayview demo --serve --port 0"),
      ".",
    ),
  );
}
