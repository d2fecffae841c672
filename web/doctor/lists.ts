import type { ActionRow, ChargeRow, ForecastRow, RequestRow, RuleRow } from "../../shared/wire/protocol/doctor.ts";
import { button } from "../page/dom.ts";
import { duration, size, whole } from "../page/format.ts";
import { ListCard } from "../page/list-card.ts";

const MEASURES = { disk_bytes: { of: "the disk of", show: size }, batch_ms: { of: "a batch to", show: duration } };

export function requestsCard(ask: (request: number) => void): ListCard<RequestRow> {
  return new ListCard<RequestRow>(
    "Requests",
    "those that run, and then the latest",
    [
      {
        title: "Request",
        show: ({ request, kind }) =>
          button(`${kind} ${request}`, () => ask(request), { class: "link", value: `${request}` }),
      },
      { title: "Began, UTC", show: ({ started }) => clockOf(started) },
      { title: "Client", show: ({ client }) => client },
      { title: "State", show: ({ state }) => state },
      { title: "Time", kind: "number", show: ({ ms }) => duration(ms) },
      { title: "Rows", kind: "number", show: ({ rows }) => whole(rows) },
      {
        title: "What",
        kind: "prose",
        show: ({ error, subject, text }) => [(subject ?? text).slice(0, 200), error ?? []].flat().join(": "),
      },
    ],
    ({ state }) => (state === "failed" ? "failure" : state === "running" ? "current" : ""),
  );
}

export function forecastsCard(): ListCard<ForecastRow> {
  return new ListCard<ForecastRow>("Forecasts", "the range should hold nine times in ten", [
    { title: "Of", show: ({ subject, measure }) => `${MEASURES[measure].of} ${subject}` },
    { title: "Now", kind: "number", show: ({ measure, now }) => MEASURES[measure].show(now) },
    { title: "Forecast", kind: "prose", show: ({ summary }) => summary },
  ]);
}

export function chargesCard(): ListCard<ChargeRow> {
  return new ListCard<ChargeRow>("Charges", "by client, and again by view and array", [
    { title: "To", show: ({ kind, name }) => `${kind} ${name}` },
    { title: "Requests", kind: "number", show: ({ requests }) => whole(requests) },
    { title: "Processor", kind: "number", show: ({ cpuMs }) => duration(cpuMs) },
    { title: "Network", kind: "number", show: ({ networkBytes }) => size(networkBytes) },
    { title: "Stored", kind: "number", show: ({ storedBytes }) => size(storedBytes) },
  ]);
}

export function rulesCard(): ListCard<RuleRow> {
  return new ListCard<RuleRow>("Rules", "", [
    { title: "Rule", show: ({ name }) => name },
    { title: "On", show: ({ source }) => source },
    { title: "When", kind: "prose", show: ({ condition }) => condition },
    { title: "Then", show: ({ action }) => action },
  ]);
}

export function actionsCard(): ListCard<ActionRow> {
  return new ListCard<ActionRow>("Actions", "what rules and automatic fixes have done", [
    { title: "When, UTC", show: ({ time }) => clockOf(time) },
    { title: "By", show: ({ rule }) => rule ?? "an automatic fix" },
    { title: "Action", show: ({ action }) => action },
    { title: "Subject", show: ({ subject }) => subject },
    { title: "Outcome", kind: "prose", show: ({ outcome }) => outcome },
  ]);
}

function clockOf(time: string): string {
  return time.slice(0, 19).replace("T", " ");
}
