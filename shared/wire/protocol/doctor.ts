/** What the doctor answers. Each kind of row is also a table under `sys.`. Times are ISO 8601. */

export const SEVERITIES = ["error", "warning", "advice"] as const;
export const REQUEST_KINDS = ["batch", "query", "build", "statement"] as const;
/** A request that is `interrupted` lost a node. It is run again, unless it had begun to send its result. */
export const OUTCOMES = ["done", "failed", "cancelled", "interrupted"] as const;
/** Names the client that a request is charged to, percent-encoded. */
export const CLIENT_HEADER = "arrayview-client";

export type Severity = (typeof SEVERITIES)[number];
export type RequestKind = (typeof REQUEST_KINDS)[number];
export type RequestOutcome = (typeof OUTCOMES)[number];
export type Category = "configuration" | "deployment" | "resource" | "data" | "application" | "unknown";

export interface Diagnosis {
  readonly cause: string;
  readonly category: Category;
  /** 1 if the cause was measured or an error's code names it. Otherwise the model's confidence. */
  readonly confidence: number;
  readonly explanation: string;
  readonly fix: string;
}

export interface Finding extends Diagnosis {
  readonly severity: Severity;
  /** A node's id, an array, a view, a batch's id, `query 17`, `coordinator` or `cluster`. */
  readonly subject: string;
  readonly evidence: string;
  /** The request that it is about, and who sent that. */
  readonly request: number | null;
  readonly client: string | null;
  /** For advice: how many times as fast the work is expected to get, what could go wrong, and what applies it. */
  readonly gain: number | null;
  readonly risk: string | null;
  readonly statement: string | null;
}

export interface RequestRow {
  readonly request: number;
  readonly kind: RequestKind;
  readonly client: string;
  /** The array or view that it changes. */
  readonly subject: string | null;
  readonly batchId: string | null;
  readonly version: number | null;
  readonly started: string;
  readonly ms: number;
  readonly state: "running" | RequestOutcome;
  readonly rows: number;
  /** The processor time that the request used on the nodes. */
  readonly cpuMs: number;
  readonly text: string;
  readonly error: string | null;
}

export interface EventRow {
  readonly time: string;
  readonly process: string;
  readonly level: string;
  readonly request: number | null;
  readonly message: string;
}

export interface ChargeRow {
  readonly kind: "client" | "view" | "array";
  readonly name: string;
  readonly since: string;
  readonly requests: number;
  readonly cpuMs: number;
  readonly networkBytes: number;
  /** What it takes now, with its copies. */
  readonly storedBytes: number;
}

export interface ForecastRow {
  readonly subject: string;
  readonly measure: "disk_bytes" | "batch_ms";
  readonly now: number;
  /** At this time it is expected to be `expected`, and nine times in ten from `low` to `high`. */
  readonly at: string;
  readonly expected: number;
  readonly low: number;
  readonly high: number;
  /** When the disk will be full, or a batch will miss a view's freshness target. */
  readonly limitAt: string | null;
  readonly summary: string;
}

export interface RuleRow {
  readonly name: string;
  readonly source: string;
  readonly condition: string;
  readonly action: string;
}

export interface ActionRow {
  readonly time: string;
  /** Null for an automatic fix. */
  readonly rule: string | null;
  readonly action: string;
  readonly subject: string;
  readonly request: number | null;
  readonly outcome: string;
}

export interface Sheets {
  readonly findings: Finding;
  readonly requests: RequestRow;
  readonly events: EventRow;
  readonly charges: ChargeRow;
  readonly forecasts: ForecastRow;
  readonly rules: RuleRow;
  readonly actions: ActionRow;
}

export type SheetName = keyof Sheets;

export const SHEET_NAMES = [
  "findings",
  "requests",
  "events",
  "charges",
  "forecasts",
  "rules",
  "actions",
] as const satisfies readonly SheetName[];

export interface Verdict {
  /** A word or two, from a list that each question has. */
  readonly verdict: string;
  readonly detail: string;
}

export type Question = "failed" | "stuck" | "finish" | "deadline" | "change" | "blame";

export interface Inquiry {
  readonly request: RequestRow;
  /** Null if nothing is wrong with it. */
  readonly diagnosis: Diagnosis | null;
  readonly answers: Record<Question, Verdict & { readonly question: string }>;
}
