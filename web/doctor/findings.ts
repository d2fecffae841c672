import type { Diagnosis, Finding } from "../../shared/wire/protocol/doctor.ts";
import { button, type Child, caption, card, element, setChildren } from "../page/dom.ts";

export class Findings {
  private readonly list = element("div", { class: "finding-list", tabindex: "-1" });
  readonly element = card("Findings", "list findings", [caption("what is wrong, why, and the fix")], this.list);

  constructor(private readonly ask: (request: number) => void) {}

  update(findings: readonly Finding[]): void {
    const isWell = findings.every(({ severity }) => severity === "advice");
    const well = isWell ? [element("p", { class: "well" }, "No errors and no warnings.")] : [];
    setChildren(this.list, [...well, ...findings.map((each) => this.entryOf(each))]);
  }

  private entryOf(finding: Finding): HTMLElement {
    const { severity, subject, evidence, explanation, fix, statement, gain, risk, request } = finding;
    const badge = element("span", { class: "severity" }, severity);
    const heading = element("h3", {}, badge, `${causeInWords(finding)}: ${subject}`);
    if (request !== null)
      heading.append(button("Why?", () => this.ask(request), { class: "quiet", value: `${request}` }));
    const parts = definitions({
      Seen: evidence,
      Why: explanation,
      Fix: fix,
      Run: statement && element("code", {}, statement),
      Gain: gain === null ? null : `about ${gain} times as fast`,
      Risk: risk,
    });
    return element("article", { class: severity }, heading, parts);
  }
}

export function causeInWords({ cause, confidence }: Diagnosis): string {
  return cause + (confidence < 1 && cause !== "unknown" ? ` (${Math.round(100 * confidence)}% sure)` : "");
}

export function definitions(parts: Record<string, Child | null>): HTMLElement {
  const pairs = Object.entries(parts).flatMap(([term, child]) =>
    child === null ? [] : [element("dt", {}, term), element("dd", {}, child)],
  );
  return element("dl", {}, ...pairs);
}
