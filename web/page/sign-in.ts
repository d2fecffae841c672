import { NO_SECRETS } from "../../shared/base/errors.ts";
import { forgetToken, hasToken, keepToken } from "../cluster/api.ts";
import { element } from "./dom.ts";

/** Shows a form in `place`, and resolves once a token has been given. Whether it is right, the next request tells. */
export async function askForToken(place: HTMLElement, why: string): Promise<void> {
  const wrongToken = hasToken() ? "That token is not one of this cluster's." : "";
  // A cluster that was started without secrets accepts no token, and its own message explains that.
  const refusal = why.startsWith(NO_SECRETS) ? why : wrongToken;
  forgetToken();
  const input = element("input", {
    type: "password",
    required: "",
    autocomplete: "off",
    // An HTTP header can hold only printable ASCII.
    pattern: "\\s*[!-~]+\\s*",
    title: "One word of letters, digits and punctuation",
  });
  const form = element(
    "form",
    { class: "card sheet" },
    element("h2", {}, "This cluster needs a token"),
    element(
      "p",
      {},
      "Paste what is in ",
      element("code", {}, "read.token"),
      " to look, or in ",
      element("code", {}, "write.token"),
      " to make changes too. Both are in the cluster's folder of secrets. The token is kept for this tab only.",
    ),
    element("label", {}, "Token", input),
    element("p", { class: "failure", role: "alert" }, refusal),
    element("button", { class: "primary" }, "Open the dashboard"),
  );
  place.replaceChildren(form);
  input.focus();
  await new Promise<void>((resolve) => {
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      resolve();
    });
  });
  keepToken(input.value.trim());
}
