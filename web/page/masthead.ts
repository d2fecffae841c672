import type { Status } from "../../shared/wire/protocol/api.ts";
import type { Finding } from "../../shared/wire/protocol/doctor.ts";
import { hasToken } from "../cluster/api.ts";
import { addressOf, currentPage, onAddressChange, PAGES } from "./address.ts";
import { button, element, setText } from "./dom.ts";
import { counted, whole } from "./format.ts";
import { isDark, onThemeChange, toggleTheme } from "./theme.ts";

type Health = "good" | "warning" | "bad" | "unknown";

/** The top of the page: how the cluster is, in a word, and what to do if it is not well. */
export class Masthead {
  private readonly health = element("span", { class: "health", role: "status" }, "Connecting…");
  private readonly facts = element("span", { class: "facts" });
  private readonly theme = button("", toggleTheme, { class: "quiet" });
  private readonly signOut = button("Forget token", forgetAll, { class: "quiet", hidden: "" });
  private readonly count = element("span", { class: "count", hidden: "" });
  private readonly links = {
    cluster: element("a", {}, "Cluster"),
    console: element("a", {}, "Console"),
    doctor: element("a", {}, "Doctor", this.count),
  };
  readonly banner = element("p", { class: "banner", role: "alert", hidden: "" });
  readonly element = element(
    "header",
    { class: "masthead" },
    element("h1", {}, element("img", { src: "icon.svg", alt: "" }), "arrayview"),
    element("nav", {}, ...Object.values(this.links)),
    this.health,
    this.facts,
    element("span", { class: "actions" }, this.signOut, this.theme),
  );

  constructor() {
    onThemeChange(() => setText(this.theme, isDark() ? "Light theme" : "Dark theme"));
    onAddressChange(() => this.showLinks());
    this.showLinks();
  }

  show(status: Status): void {
    const { version, nodes, arrays, views } = status;
    const facts = [counted(arrays.length, "array"), counted(views.length, "view"), `version ${whole(version)}`];
    setText(this.facts, facts.join(" · "));
    const up = nodes.filter(({ state }) => state === "up").length;
    const trouble = troubleIn(status);
    const word = up === nodes.length ? `${counted(up, "node")} up` : `${up} of ${nodes.length} nodes up`;
    this.say(trouble ? "warning" : "good", word, trouble);
  }

  showFindings(findings: readonly Finding[]): void {
    const faults = findings.filter(({ severity }) => severity !== "advice");
    setText(this.count, `${faults.length}`);
    this.count.hidden = faults.length === 0;
    this.count.dataset.severity = faults[0]?.severity;
  }

  showUnreachable(why: string, hasOldData: boolean): void {
    const old = hasOldData ? " What you see is as it last was." : "";
    this.say("bad", "Unreachable", `Lost touch with the cluster: ${why}.${old} Trying again every second.`);
  }

  showLocked(): void {
    setText(this.facts, "");
    this.say("unknown", "Locked", "");
    this.signOut.hidden = true;
  }

  private showLinks(): void {
    for (const page of PAGES) {
      this.links[page].href = addressOf(page);
      this.links[page].ariaCurrent = page === currentPage() ? "page" : null;
    }
  }

  private say(health: Health, word: string, advice: string): void {
    this.health.dataset.health = this.banner.dataset.health = health;
    setText(this.health, word);
    setText(this.banner, advice);
    this.banner.hidden = advice === "";
    this.signOut.hidden = !hasToken();
  }
}

/** Drops the console's history and text too, and by reloading all that the token showed. */
function forgetAll(): void {
  sessionStorage.clear();
  localStorage.clear();
  location.reload();
}

function troubleIn({ nodes, replicas, runsToCopy, viewChunksToRecompute }: Status): string {
  const down = nodes.filter(({ state }) => state === "down");
  const names = down.map(({ id }) => id).join(", ");
  const outlook =
    down.length < replicas
      ? "The others carry on from their copies."
      : "Queries and batches may fail until then, as some chunks may have no other copy.";
  return [
    down.length === 1 && `Node ${names} is down. Start it again on its folder. ${outlook}`,
    down.length > 1 && `Nodes ${names} are down. Start them again on their folders. ${outlook}`,
    ...nodes.map(({ id, damagedRuns }) => damagedRuns > 0 && `${id} cannot read ${counted(damagedRuns, "run")}.`),
    runsToCopy > 0 && `${counted(runsToCopy, "run")} must still be copied.`,
    viewChunksToRecompute > 0 && `${counted(viewChunksToRecompute, "view chunk")} must be computed again.`,
  ]
    .filter(Boolean)
    .join(" ");
}
