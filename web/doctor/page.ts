import type { Finding, RequestRow } from "../../shared/wire/protocol/doctor.ts";
import { fetchInquiry, fetchSheet, messageOf } from "../cluster/api.ts";
import { element } from "../page/dom.ts";
import { Findings } from "./findings.ts";
import { InquiryCard } from "./inquiry.ts";
import { actionsCard, chargesCard, forecastsCard, requestsCard, rulesCard } from "./lists.ts";

const REFRESH_MS = 2000;
/** While another page is shown, only the findings are asked for, and this often. */
const GLANCE_MS = 5000;
const ROWS_SHOWN = 50;

/** What the doctor finds, and the tables behind that. */
export class DoctorPage {
  private readonly findings = new Findings((request) => this.ask(request));
  private readonly inquiry = new InquiryCard();
  private readonly requests = requestsCard((request) => this.ask(request));
  private readonly forecasts = forecastsCard();
  private readonly charges = chargesCard();
  private readonly rules = rulesCard();
  private readonly actions = actionsCard();
  readonly element = element(
    "div",
    { class: "panels doctor" },
    ...[this.findings, this.inquiry, this.requests, this.forecasts, this.charges, this.rules, this.actions].map(
      (part) => part.element,
    ),
  );
  private asked?: number;
  private refreshedMs = -Infinity;
  private wasShown = false;

  constructor(private readonly onFindings: (findings: readonly Finding[]) => void) {}

  async refresh(): Promise<void> {
    const isShown = this.element.isConnected;
    if (isShown === this.wasShown && performance.now() - this.refreshedMs < (isShown ? REFRESH_MS : GLANCE_MS)) return;
    [this.refreshedMs, this.wasShown] = [performance.now(), isShown];
    const findings = await fetchSheet("findings");
    this.findings.update(findings);
    this.onFindings(findings);
    if (!isShown) return;
    const latest = <Row>(rows: Row[]): Row[] => rows.slice(-ROWS_SHOWN).reverse();
    const requests = await fetchSheet("requests");
    const isRunning = ({ state }: RequestRow): boolean => state === "running";
    this.requests.update([...requests.filter(isRunning), ...latest(requests.filter((each) => !isRunning(each)))]);
    this.forecasts.update(await fetchSheet("forecasts"));
    this.charges.update(await fetchSheet("charges"));
    this.rules.update(await fetchSheet("rules"));
    this.actions.update(latest(await fetchSheet("actions")));
    await this.inquire();
  }

  private async ask(request: number): Promise<void> {
    this.asked = request;
    await this.inquire();
    this.inquiry.element.scrollIntoView({ block: "nearest" });
  }

  private async inquire(): Promise<void> {
    const { asked } = this;
    if (asked === undefined) return;
    const answer = await fetchInquiry(asked).catch(messageOf);
    if (asked === this.asked) this.inquiry.show(answer);
  }
}
