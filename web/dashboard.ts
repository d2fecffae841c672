/** Puts the page together, and feeds it the cluster's status every second. */

import { ArrayViewError } from "../shared/base/errors.ts";
import type { Status } from "../shared/wire/protocol/api.ts";
import { fetchStatus, messageOf } from "./cluster/api.ts";
import { SqlConsole } from "./console/console.ts";
import { DoctorPage } from "./doctor/page.ts";
import { Batches } from "./load/batches.ts";
import { Nodes } from "./load/nodes.ts";
import { Explorer } from "./map/explorer.ts";
import { element } from "./page/dom.ts";
import { DOCTOR_HASH, Masthead } from "./page/masthead.ts";
import { askForToken } from "./page/sign-in.ts";
import { startTheme } from "./page/theme.ts";
import { welcome } from "./page/welcome.ts";
import { indexesCard } from "./tuning/indexes.ts";
import { layoutsCard, worthShowing } from "./tuning/layouts.ts";

const POLL_MS = 1000;

const masthead = new Masthead();
const explorer = new Explorer();
const nodes = new Nodes();
const batches = new Batches();
const indexes = indexesCard();
const layouts = layoutsCard();
const sqlConsole = new SqlConsole();
const greeting = welcome();
const panels = element(
  "div",
  { class: "panels" },
  greeting,
  explorer.densityCard,
  element("div", { class: "side" }, explorer.chunkCard, nodes.element),
  batches.element,
  indexes.element,
  layouts.element,
  sqlConsole.element,
);
const doctor = new DoctorPage((findings) => masthead.showFindings(findings));
const main = element("main");

function show(status: Status): void {
  const isDoctor = location.hash === DOCTOR_HASH;
  const page = isDoctor ? doctor.element : panels;
  if (!page.isConnected) main.replaceChildren(page);
  masthead.showPage(isDoctor);
  masthead.show(status);
  if (isDoctor) return;
  const isEmpty = status.arrays.length === 0;
  greeting.hidden = !isEmpty;
  explorer.densityCard.hidden = explorer.chunkCard.hidden = isEmpty;
  nodes.update(status.nodes);
  batches.update(status);
  indexes.update(status.indexes);
  layouts.update(worthShowing(status.layouts));
  explorer.update(status);
  sqlConsole.suggest(explorer.source);
}

/** A hidden tab gets no animation frames, and so asks nothing of the cluster. A change of page ends the pause. */
function pause(): Promise<unknown> {
  return new Promise((resolve) => {
    window.onhashchange = resolve;
    setTimeout(() => requestAnimationFrame(resolve), POLL_MS);
  });
}

document.body.append(masthead.element, masthead.banner, main);
startTheme();
for (;;) {
  try {
    show(await fetchStatus());
    await doctor.refresh();
  } catch (error) {
    if (error instanceof ArrayViewError && error.code === "unauthorized") {
      masthead.showLocked();
      await askForToken(main, error.message);
      continue;
    }
    masthead.showUnreachable(messageOf(error), panels.isConnected || doctor.element.isConnected);
  }
  await pause();
}
