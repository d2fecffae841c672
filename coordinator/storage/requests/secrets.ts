/** Anyone who may read sees the records of requests, and a webhook's URL is often its password. */

const URL_PATH = /(https?:\/\/)(?:[^\s'/]*@)?([^\s'/?#]*)[^\s']*/gi;
const POSTED_TO_NO_URL = /(\bPOST\s*')(?!https?:\/\/)[^']*/gi;
/** How `SqlText` ends an error. It may begin in the midst of a URL, even another statement's. */
const QUOTED_LINE = /\n.*\n *\^$/;

/** Also for statements that are mistyped, and so never parsed. */
export function mayHoldWebhook(sql: string): boolean {
  return /\b(RULE|POST)\b/i.test(sql);
}

/** With just the origin of each URL. */
export function withoutSecrets(text: string): string {
  return text.replace(URL_PATH, "$1$2/…").replace(POSTED_TO_NO_URL, "$1…");
}

export function withoutQuotedLine(message: string): string {
  return message.replace(QUOTED_LINE, "");
}
