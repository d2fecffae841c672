import type { Inquiry } from "../../shared/wire/protocol/doctor.ts";
import { caption, card, element, setChildren, setText } from "../page/dom.ts";
import { causeInWords, definitions } from "./findings.ts";

/** The six questions, for the request that was picked. */
export class InquiryCard {
  private readonly caption = caption();
  private readonly body = element("div");
  readonly element = card("Six questions", "list inquiry", [this.caption], this.body);

  constructor() {
    this.element.hidden = true;
  }

  /** Shows the answers or, given a string, why there are none. */
  show(inquiry: Inquiry | string): void {
    this.element.hidden = false;
    if (typeof inquiry === "string") {
      setText(this.caption, "");
      setChildren(this.body, [element("p", { class: "failure" }, inquiry)]);
      return;
    }
    const { request, diagnosis, answers } = inquiry;
    setText(this.caption, `${request.kind} ${request.request}, from ${request.client}`);
    const parts = definitions({
      Request: element("code", {}, request.kind === "batch" ? `${request.subject}: ${request.text}` : request.text),
      ...Object.fromEntries(
        Object.values(answers).map(({ question, verdict, detail }) => [
          question,
          element("span", {}, element("span", { class: "verdict" }, verdict), detail),
        ]),
      ),
      Cause: diagnosis && `${causeInWords(diagnosis)}. ${diagnosis.explanation}`,
      Fix: diagnosis?.fix ?? null,
    });
    setChildren(this.body, [parts]);
  }
}
