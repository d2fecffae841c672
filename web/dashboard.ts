/** Puts the pages together, and feeds the one that is shown the cluster's status every second. */

import { ArrayViewError } from "../shared/base/errors.ts";
import type { Status } from "../shared/wire/protocol/api.ts";
import { fetchStatus, messageOf } from "./cluster/api.ts";
import { ClusterPage } from "./cluster-page.ts";
import { ConsolePage } from "./console/page.ts";
import { DoctorPage } from "./doctor/page.ts";
import { addressOf, currentPage, type Page } from "./page/address.ts";
import { element } from "./page/dom.ts";
import { Masthead } from "./page/masthead.ts";
import { askForToken } from "./page/sign-in.ts";
import { startTheme } from "./page/theme.ts";

const POLL_MS = 1000;

const masthead = new Masthead();
const main = element("main");
const pages = {
  cluster: new ClusterPage(openInConsole),
  console: new ConsolePage(),
  doctor: new DoctorPage((findings) => masthead.showFindings(findings)),
};
/** Absent at first, and while the page asks for a token. */
let status: Status | undefined;

function openInConsole(sql: string): void {
  location.hash = addressOf("console");
  turnPage();
  pages.console.write(sql);
}

function turnPage(): void {
  const page = pages[currentPage()].element;
  if (status && !page.isConnected) main.replaceChildren(page);
}

/** A hidden tab gets no animation frames, and so asks nothing of the cluster. A change of address ends the pause. */
function pause(shown: Page): Promise<unknown> {
  return new Promise((resolve) => {
    window.onhashchange = resolve;
    setTimeout(() => requestAnimationFrame(resolve), currentPage() === shown ? POLL_MS : 0);
  });
}

document.body.append(masthead.element, masthead.banner, main);
addEventListener("hashchange", turnPage);
startTheme();
for (;;) {
  let page = currentPage();
  try {
    status = await fetchStatus();
    page = currentPage();
    turnPage();
    masthead.show(status);
    if (page !== "doctor") await pages[page].update(status);
    await pages.doctor.refresh();
  } catch (error) {
    if (error instanceof ArrayViewError && error.code === "unauthorized") {
      status = undefined;
      masthead.showLocked();
      await askForToken(main, error.message);
      continue;
    }
    masthead.showUnreachable(messageOf(error), status !== undefined);
  }
  await pause(page);
}
