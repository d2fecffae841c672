/** The doctor's tables. The routes, the tables under `sys.` and the command line all show these. */

import type { DataType, Value } from "../../shared/data/types.ts";
import type { SheetName, Sheets } from "../../shared/wire/protocol/doctor.ts";
import { listing, type PlanOf } from "../sql/index.ts";
import { withoutSecrets } from "../storage/index.ts";
import { chargesOf } from "./charges.ts";
import { type Facts, rowOfRequest, timeOf } from "./facts.ts";
import { findingsOf } from "./findings.ts";
import { forecastsOf } from "./forecast/outlooks.ts";

const REQUESTS_LISTED = 1000;

interface Sheet<Row> {
  readonly columns: Record<keyof Row, DataType>;
  rows(facts: Facts): Row[];
}

const SHEETS: { readonly [Name in SheetName]: Sheet<Sheets[Name]> } = {
  findings: {
    columns: {
      ...{ severity: "string", cause: "string", subject: "string", evidence: "string", fix: "string" },
      ...{ explanation: "string", category: "string", confidence: "double", request: "int64", client: "string" },
      ...{ gain: "double", risk: "string", statement: "string" },
    },
    rows: (facts) => findingsOf(facts),
  },
  requests: {
    columns: {
      ...{ request: "int64", kind: "string", client: "string", subject: "string", batchId: "string", version: "int64" },
      ...{ started: "timestamp", ms: "double", state: "string", rows: "int64", cpuMs: "double" },
      ...{ text: "string", error: "string" },
    },
    rows: (facts) =>
      facts.requests
        .filter(({ state }, i, all) => state === "running" || i >= all.length - REQUESTS_LISTED)
        .map(rowOfRequest),
  },
  events: {
    columns: { time: "timestamp", process: "string", level: "string", request: "int64", message: "string" },
    rows({ events, requests }) {
      const byJob = new Map(requests.flatMap(({ jobs, request }) => jobs.map((job) => [job, request])));
      return events.between("log").map(({ dateMs, process, level, job, message }) => {
        return { time: timeOf(dateMs), process, level, request: byJob.get(job ?? 0) ?? null, message };
      });
    },
  },
  charges: {
    columns: {
      ...{ kind: "string", name: "string", since: "timestamp", requests: "int64" },
      ...{ cpuMs: "double", networkBytes: "int64", storedBytes: "int64" },
    },
    rows: chargesOf,
  },
  forecasts: {
    columns: {
      ...{ subject: "string", measure: "string", now: "double", at: "timestamp" },
      ...{ expected: "double", low: "double", high: "double", limitAt: "timestamp", summary: "string" },
    },
    rows: forecastsOf,
  },
  rules: {
    columns: { name: "string", source: "string", condition: "string", action: "string" },
    rows: ({ catalog }) =>
      catalog.rules.map(([, { name, source, condition, action }]) => {
        const shown = action.kind === "post" ? `post ${withoutSecrets(action.url)}` : action.kind;
        return { name, source, condition, action: shown };
      }),
  },
  actions: {
    columns: {
      time: "timestamp",
      rule: "string",
      action: "string",
      subject: "string",
      request: "int64",
      outcome: "string",
    },
    rows: ({ events }) =>
      events.between("action").map(({ dateMs, rule = null, action, subject, request = null, outcome }) => {
        return { time: timeOf(dateMs), rule, action, subject, request, outcome };
      }),
  },
};

export function rowsOfSheet<Name extends SheetName>(name: Name, facts: Facts): Sheets[Name][] {
  return SHEETS[name].rows(facts);
}

/** Rows of a sheet as a table for SQL, whose columns are in snake case. */
export function tableOfSheet<Name extends SheetName>(name: Name, rows: readonly Sheets[Name][]): PlanOf<"table"> {
  const columns: [string, DataType][] = Object.entries(SHEETS[name].columns);
  const valuesOf = (row: Sheets[Name]): Value[] => {
    const values = new Map<string, Value>(Object.entries(row));
    return columns.map(([key, type]) => {
      const value = values.get(key) ?? null;
      return type === "timestamp" && typeof value === "string" ? 1000 * Date.parse(value) : value;
    });
  };
  const snakeCase = (key: string): string => key.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
  return listing(Object.fromEntries(columns.map(([key, type]) => [snakeCase(key), type])), rows.map(valuesOf));
}
