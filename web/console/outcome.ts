import { ArrayViewError } from "../../shared/base/errors.ts";
import type { SqlResult } from "../../shared/wire/protocol/api.ts";
import { FRAMES_TYPE } from "../../shared/wire/protocol/frames.ts";
import { framedBytes, messageOf, type SqlRequest, sendSql } from "../cluster/api.ts";
import { statementsOf } from "../cluster/sql-text.ts";
import { element } from "../page/dom.ts";
import { counted, duration } from "../page/format.ts";
import { resultTable } from "../page/result-table.ts";
import { type FirstRows, readFirstRows } from "./first-rows.ts";

const MAY_HAVE_COMMITTED =
  "Statements that change something may have committed. Before you run them again, look under Requests on the doctor's page.";

/** What came of a script, as the console shows it. */
export interface Outcome {
  readonly summary: string;
  readonly notices?: readonly string[];
  readonly body?: HTMLElement;
  /** The last statement and the start of its result, if it gave rows. */
  readonly result?: FirstRows & { readonly sql: string };
}

export async function outcomeOf(request: SqlRequest, signal: AbortSignal): Promise<Outcome> {
  const startMs = performance.now();
  const time = (): string => duration(performance.now() - startMs);
  // Unlike JSON this streams, so the coordinator never holds a huge result either.
  const response = await sendSql(request, `text/csv, ${FRAMES_TYPE}`, signal);
  const { headers } = response;
  if (headers.get("content-type") !== FRAMES_TYPE) {
    const { message, version, notices }: SqlResult = await response.json();
    return { summary: `${message} · ${time()} · version ${version}`, notices };
  }
  const result = { ...(await readFirstRows(framedBytes(response))), sql: statementsOf(request.sql).at(-1) ?? "" };
  const { rows, hasMore, sql } = result;
  const notices: string[] = JSON.parse(decodeURIComponent(headers.get("arrayview-notices") ?? "[]"));
  const rest = `${time()} · version ${headers.get("arrayview-version")}`;
  if (isExplain(sql))
    return { summary: `Plan · ${rest}`, notices, body: element("pre", {}, rows.map(([line]) => line).join("\n")) };
  const count = (hasMore ? "The first " : "") + counted(rows.length, "row");
  return { summary: `${count} · ${rest}`, notices, body: resultTable(result), result };
}

export function isExplain(statement: string): boolean {
  return /^explain\b/i.test(statement);
}

/** `reword` may tell an error's message in other words. */
export function failureOf(error: unknown, signal: AbortSignal, reword = (message: string) => message): Outcome {
  if (signal.aborted) return { summary: "Cancelled", notices: [MAY_HAVE_COMMITTED] };
  const [summary, message] =
    error instanceof ArrayViewError
      ? [`Failed: ${error.code}`, reword(error.message)]
      : ["Failed", `The result broke off: ${messageOf(error)}`];
  const isSure = error instanceof ArrayViewError && error.code !== "unavailable";
  return {
    summary,
    notices: isSure ? [] : [MAY_HAVE_COMMITTED],
    body: element("pre", { class: "failure", role: "alert" }, message),
  };
}
