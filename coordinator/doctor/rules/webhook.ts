import { messageOf } from "../../../shared/base/errors.ts";

const PATIENCE_MS = 5000;

/** Posts `body` as JSON. Returns why that failed, or undefined if it was delivered. */
export async function post(url: string, body: object): Promise<string | undefined> {
  try {
    const response = await fetch(url, {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify(body),
      redirect: "manual",
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    await response.body?.cancel();
    return response.ok ? undefined : `the answer had the status ${response.status}`;
  } catch (error) {
    return messageOf(error instanceof Error ? (error.cause ?? error) : error);
  }
}
