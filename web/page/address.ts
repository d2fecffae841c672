/** The part of the address after `#`: the page's name, and the map's picture, which every page's address keeps. */

export const PAGES = ["cluster", "console", "doctor"] as const;
export type Page = (typeof PAGES)[number];

const listeners: (() => void)[] = [];

export function currentPage(): Page {
  const [first] = location.hash.slice(1).split("&");
  return PAGES.find((page) => page === first) ?? "cluster";
}

/** All but the page's name. */
export function currentParameters(): URLSearchParams {
  const parameters = new URLSearchParams(location.hash.slice(1));
  parameters.delete(currentPage());
  return parameters;
}

export function addressOf(page: Page, parameters = currentParameters()): string {
  const rest = parameters.toString().replaceAll("%2C", ",");
  return `#${[page === "cluster" ? "" : page, rest].filter(Boolean).join("&")}`;
}

/** Makes the address follow what is shown already. Back undoes a `step`, and passes over any other change. */
export function noteParameters(parameters: URLSearchParams, isStep: boolean): void {
  const address = addressOf(currentPage(), parameters);
  if (address === location.hash) return;
  history[isStep ? "pushState" : "replaceState"](null, "", address);
  for (const listener of listeners) listener();
}

/** For any change, whoever made it. */
export function onAddressChange(listener: () => void): void {
  listeners.push(listener);
  addEventListener("hashchange", listener);
}
