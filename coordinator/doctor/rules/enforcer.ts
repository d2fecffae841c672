/**
 * Rules are enforced once a second. A rule acts on a finding or request when that first meets it, and not again while
 * it goes on meeting it. So if 25 requests fail at once, a rule on failures acts on 10, 10 and 5 of them in three
 * seconds. A post that is not delivered is due again 30 s later.
 */
import { ArrayViewError, messageOf } from "../../../shared/base/errors.ts";
import { roughDuration } from "../../../shared/data/values/amounts.ts";
import type { Finding, RequestRow } from "../../../shared/wire/protocol/doctor.ts";
import type { Rule } from "../../catalog/index.ts";
import type { Database } from "../../storage/index.ts";
import { PULSE_MS } from "../collect/collector.ts";
import type { Action } from "../events.ts";
import { endOf, type Facts, rowOfRequest } from "../facts.ts";
import { findingsOf, keyOfFinding } from "../findings.ts";
import { matching } from "./condition.ts";
import { post } from "./webhook.ts";

/** One rule acts on at most so many rows at a time, and on the rest a second later. */
const MOST_AT_ONCE = 10;
const POST_RETRY_MS = 30_000;

/** A finding or a request that meets a rule. */
interface Match {
  readonly key: string;
  readonly subject: string;
  readonly request: number | null;
  readonly text: string;
  readonly row: Finding | RequestRow;
}

/**
 * Has each rule act once on whatever comes to meet it. Only a query is ever throttled or cancelled, so no rule can lose
 * data.
 */
export class Enforcer {
  /** By rule, and then by the key of each match: when the rule is next due to act on it. Infinity once it has. */
  private acted = new Map<number, Map<string, number>>();
  private lastDateMs: number;

  constructor(
    private readonly database: Database,
    private readonly note: (action: Action) => void,
  ) {
    this.lastDateMs = database.context.clock.dateMs();
  }

  /** Resolves once the webhooks have answered. */
  async enforce(facts: Facts): Promise<void> {
    const rules = facts.catalog.rules;
    const findings = rules.some(([, { source }]) => source === "findings") ? findingsOf(facts) : [];
    const sinceMs = Math.max(this.lastDateMs, facts.dateMs - 2 * PULSE_MS) - PULSE_MS;
    // A request that has ended stays in view until every rule that it meets has acted on it.
    const owed = new Set(
      [...this.acted.values()].flatMap((own) => [...own.keys()].filter((key) => own.get(key) !== Infinity)),
    );
    const requests = facts.recentRequests
      .filter((each) => endOf(each) >= sinceMs || owed.has(String(each.request)))
      .map(rowOfRequest);
    this.lastDateMs = facts.dateMs;
    const acts: Promise<void>[] = [];
    this.acted = new Map(
      rules.map(([id, rule]) => {
        const before = this.acted.get(id) ?? new Map<string, number>();
        const now = new Map<string, number>();
        let left = MOST_AT_ONCE;
        for (const match of this.matchesOf(rule, findings, requests, facts)) {
          const dueMs = before.get(match.key) ?? 0;
          const isDue = dueMs <= facts.dateMs && left-- > 0;
          now.set(match.key, isDue ? Infinity : dueMs);
          if (isDue) acts.push(this.act(id, rule, match));
        }
        return [id, now];
      }),
    );
    await Promise.all(acts);
  }

  private matchesOf(rule: Rule, findings: Finding[], requests: RequestRow[], facts: Facts): Match[] {
    try {
      // Advice is never about a running query, so it cannot throttle or cancel one.
      const isRestraint = rule.action.kind === "throttle" || rule.action.kind === "cancel";
      const current = isRestraint ? findings.filter(({ severity }) => severity !== "advice") : findings;
      if (rule.source === "findings")
        return matching("findings", rule, current, facts).map((row) => {
          const { severity, cause, subject, evidence, request } = row;
          const text = `${severity}, ${cause}, ${subject}: ${evidence}`;
          return { key: `${severity} ${keyOfFinding(row)}`, subject, request, row, text };
        });
      return matching("requests", rule, requests, facts).map((row) => {
        const { kind, request, client, state, ms, error } = row;
        const text = `${kind} ${request} of ${client} is ${state} after ${roughDuration(ms)}${error ? `: ${error}` : ""}`;
        return { key: String(request), subject: row.subject ?? `${kind} ${request}`, request, row, text };
      });
    } catch (error) {
      // A condition can fail, as by dividing by zero. That must not keep the other rules from acting.
      const outcome = `its condition failed: ${messageOf(error)}`;
      if (!facts.recent("action").some((each) => each.rule === rule.name && each.outcome === outcome))
        this.note({ rule: rule.name, action: "nothing", subject: rule.source, outcome });
      return [];
    }
  }

  private async act(id: number, { name, action, source }: Rule, match: Match): Promise<void> {
    const { log, clock } = this.database.context;
    const { subject, request, text, row, key } = match;
    const note = (outcome: string): void =>
      this.note({ rule: name, action: action.kind, subject, request: request ?? undefined, outcome });
    if (action.kind === "log") {
      log.warn({ rule: name }, `the rule ${name}: ${text}`);
      note(text);
    } else if (action.kind === "post") {
      const body = { rule: name, text, [source === "findings" ? "finding" : "request"]: row };
      const failure = await post(action.url, body);
      if (failure) this.acted.get(id)?.set(key, clock.dateMs() + POST_RETRY_MS);
      note(failure ? `not delivered: ${failure}` : `delivered: ${text}`);
    } else {
      note(this.restrain(name, action.kind, request));
    }
  }

  private restrain(rule: string, how: "throttle" | "cancel", id: number | null): string {
    const query = [...this.database.requests.open].find((each) => each.id === id && each.asking.kind === "query");
    if (!query) return "left alone, as it is no query that runs";
    if (how === "throttle") {
      query.throttle();
      return `query ${id} now gets a tenth of each node's time`;
    }
    query.cancel(new ArrayViewError("limit", `the query was cancelled by the rule ${rule}`));
    return `query ${id} was cancelled after ${roughDuration(query.ms)}`;
  }
}
