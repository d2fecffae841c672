/** The coordinator's routes. Paths are relative, so the page also works under a proxy's prefix. */

import { ArrayViewError, type ErrorCode, must } from "../../shared/base/errors.ts";
import type { JsonValue } from "../../shared/data/values/display.ts";
import type { Neighbours, SqlResult, Status } from "../../shared/wire/protocol/api.ts";
import type { Inquiry, SheetName, Sheets } from "../../shared/wire/protocol/doctor.ts";
import { readFrames } from "../../shared/wire/protocol/frames.ts";

export { messageOf } from "../../shared/base/errors.ts";

const TOKEN_KEY = "arrayview.token";
const PATIENCE_MS = 8000;

export function hasToken(): boolean {
  return sessionStorage.getItem(TOKEN_KEY) !== null;
}

export function keepToken(token: string): void {
  sessionStorage.setItem(TOKEN_KEY, token);
}

export function forgetToken(): void {
  sessionStorage.removeItem(TOKEN_KEY);
}

export async function fetchStatus(): Promise<Status> {
  return (await get("v1/status")).json();
}

export async function fetchSheet<Name extends SheetName>(name: Name): Promise<Sheets[Name][]> {
  return (await (await get(`v1/doctor/${name}`)).json())[name];
}

export async function fetchInquiry(request: number): Promise<Inquiry> {
  return (await get(`v1/doctor/why?request=${request}`)).json();
}

export async function fetchNeighbours(view: string): Promise<Neighbours | null> {
  return (await (await get(`v1/views/${encodeURIComponent(view)}/neighbours`)).json()).neighbours;
}

export interface SqlRequest {
  readonly sql: string;
  readonly params?: readonly JsonValue[];
  readonly readOnly?: boolean;
}

/**
 * For the page's own queries, whose results are known to be of a bounded size. Some of their text comes from the
 * address, which anyone may have written, so they cannot write.
 */
export async function query(
  sql: string,
  signal = AbortSignal.timeout(PATIENCE_MS),
  params: JsonValue[] = [],
): Promise<SqlResult> {
  const result: SqlResult = await (
    await sendSql({ sql, params, readOnly: true }, "application/json", signal, "dashboard")
  ).json();
  // A reply that had all arrived is parsed in spite of the signal.
  signal.throwIfAborted();
  return result;
}

export function sendSql(
  request: SqlRequest,
  accept: string,
  signal: AbortSignal,
  client = "console",
): Promise<Response> {
  const headers = { accept, "content-type": "application/json", "arrayview-client": client };
  return send("v1/sql", { method: "POST", headers, body: JSON.stringify(request), signal });
}

/** The bytes of a reply in frames. Reading fails if the reply is cut short, and leaving the loop hangs up. */
export function framedBytes({ body }: Response): AsyncIterable<Uint8Array> {
  // Safari cannot iterate over a stream.
  async function* parts(): AsyncGenerator<Uint8Array> {
    const reader = must(body, "the reply's body").getReader();
    try {
      for (let next = await reader.read(); !next.done; next = await reader.read()) yield next.value;
    } finally {
      await reader.cancel();
    }
  }
  return readFrames(parts(), "the result");
}

function get(path: string): Promise<Response> {
  return send(path, { signal: AbortSignal.timeout(PATIENCE_MS) });
}

async function send(path: string, request: RequestInit): Promise<Response> {
  const headers = new Headers(request.headers);
  if (hasToken()) headers.set("authorization", `Bearer ${sessionStorage.getItem(TOKEN_KEY)}`);
  const response = await fetch(path, { ...request, headers, cache: "no-store" }).catch(() => {
    throw new ArrayViewError("unavailable", `the coordinator at ${location.host} does not answer`);
  });
  if (response.ok) return response;
  // A proxy's own errors are not in our form.
  const { error }: { error?: { code: ErrorCode; message: string } } = await response.json().catch(() => ({}));
  const message = error?.message ?? `the reply has the status ${response.status}`;
  throw new ArrayViewError(error?.code ?? "unavailable", message);
}
