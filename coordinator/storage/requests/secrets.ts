/** Anyone who may read sees the records of requests, and a webhook's URL is often its password. */

const URL_PATH = /(https?:\/\/)(?:[^\s'/]*@)?([^\s'/?#]*)[^\s']*/gi;
const POSTED_TO_NO_URL = /(\bPOST\s*')(?!https?:\/\/)[^']*/gi;

/** Goes by the text alone, so that it also covers statements that are mistyped and never parsed. */
export function mayHoldWebhook(sql: string): boolean {
  return /\b(RULE|POST)\b/i.test(sql);
}

/** `text` with each URL cut down to its origin. */
export function withoutSecrets(text: string): string {
  return text.replace(URL_PATH, "$1$2/…").replace(POSTED_TO_NO_URL, "$1…");
}
