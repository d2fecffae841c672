/** The doctor's answers for a terminal. */

import { duration, percent, roughDuration, size, times } from "../../shared/data/values/amounts.ts";
import type { JsonValue } from "../../shared/data/values/display.ts";
import type { Diagnosis, Finding, Inquiry, SheetName, Sheets } from "../../shared/wire/protocol/doctor.ts";
import { cutTo, formatTable, oneLine } from "../terminal.ts";

const WIDTH = 110;
const ROWS_SHOWN = 40;
const CELL_WIDTH = 70;

type Shown = Exclude<SheetName, "findings">;

const TABLES: { readonly [Name in Shown]: (row: Sheets[Name]) => Record<string, JsonValue> } = {
  requests: ({ request, started, kind, client, subject, batchId, state, ms, rows, text, error }) => {
    const target = subject === null ? text : [subject, batchId ?? []].flat().join(", ");
    const what = [cutTo(error ? CELL_WIDTH / 2 : CELL_WIDTH, target), error ?? []].flat().join(": ");
    return { request, started: clockOf(started), kind, client, state, ms, rows, what };
  },
  events: ({ time, process, level, request, message }) => ({ time: clockOf(time), process, level, request, message }),
  charges: ({ kind, name, requests, cpuMs, networkBytes, storedBytes, since }) => ({
    ...{ kind, name, requests, cpu: roughDuration(cpuMs), network: size(networkBytes), stored: size(storedBytes) },
    since: clockOf(since),
  }),
  forecasts: ({ subject, measure, now, summary }) =>
    measure === "disk_bytes"
      ? { subject, of: "disk", now: size(now), forecast: summary }
      : { subject, of: "a batch", now: duration(now), forecast: summary },
  rules: ({ name, source, condition, action }) => ({ name, on: source, when: condition, action }),
  actions: ({ time, rule, action, subject, outcome }) => ({ time: clockOf(time), rule, action, subject, outcome }),
};

export function findingsInWords(findings: readonly Finding[]): string {
  const blocks = findings.map((each) => {
    const { severity, cause, subject, evidence, explanation, fix, gain, risk, statement, request } = each;
    return paragraph(`${severity}: ${cause}${doubtOf(each)}, ${subject}`, {
      seen: evidence,
      why: explanation,
      fix,
      run: statement,
      gain: gain === null ? null : `about ${times(gain)} as fast`,
      risk,
      more: request === null ? null : `arrayview doctor why ${request}`,
    });
  });
  const isWell = findings.every(({ severity }) => severity === "advice");
  return [...(isWell ? ["no errors and no warnings"] : []), ...blocks].join("\n\n");
}

export function inquiryInWords({ request, diagnosis, answers }: Inquiry): string {
  const { kind, client, subject, started, text } = request;
  const what = `${kind} ${request.request}${subject === null ? "" : `, ${subject}`}, from ${client} at ${clockOf(started)}`;
  const paragraphs = [paragraph(what, { text })];
  for (const { question, verdict, detail } of Object.values(answers))
    paragraphs.push(paragraph(`${question} [${verdict}]`, { "": detail }));
  if (diagnosis) {
    const { cause, explanation, fix } = diagnosis;
    paragraphs.push(paragraph(`cause: ${cause}${doubtOf(diagnosis)}`, { why: explanation, fix }));
  }
  return paragraphs.join("\n\n");
}

export function sheetInWords<Name extends Shown>(name: Name, all: readonly Sheets[Name][]): string {
  const isLog = ["requests", "events", "actions"].includes(name);
  const rows = (isLog ? all.slice(-ROWS_SHOWN) : all).map(TABLES[name]);
  if (rows.length === 0)
    return name === "forecasts" ? "no forecasts: they need half a minute of history" : `no ${name}`;
  const cellOf = (value: JsonValue): JsonValue =>
    typeof value === "string" && name === "requests" ? cutTo(1.5 * CELL_WIDTH, value) : (value ?? "");
  const cells = rows.map((row) => Object.values(row).map(cellOf));
  const table = formatTable(Object.keys(rows[0]), cells);
  return rows.length < all.length ? `${table}\n\nthe last ${rows.length} of ${all.length}; --json has them all` : table;
}

function doubtOf({ cause, confidence }: Diagnosis): string {
  return confidence < 1 && cause !== "unknown" ? ` (${percent(confidence)} sure)` : "";
}

function clockOf(time: string): string {
  return `${time.slice(0, 19).replace("T", " ")}Z`;
}

/** Labelled lines under a heading. A statement is never wrapped, so that it can be copied. */
function paragraph(heading: string, parts: Record<string, string | null>): string {
  const lines = Object.entries(parts).flatMap(([label, text]) => {
    if (text === null) return [];
    const margin = `  ${label && `${label}:`.padEnd(6)}`;
    const pieces =
      label === "run"
        ? [oneLine(text)]
        : (oneLine(text).match(new RegExp(`\\S.{0,${WIDTH - margin.length}}(?=\\s|$)|\\S+`, "g")) ?? []);
    return pieces.map((piece, i) => (i === 0 ? margin : " ".repeat(margin.length)) + piece);
  });
  return [oneLine(heading), ...lines].join("\n");
}
