import { checkLimit } from "../../../shared/base/limits.ts";
import { foldName } from "../../../shared/data/schema.ts";
import { roughDuration } from "../../../shared/data/values/amounts.ts";
import { OUTCOMES, REQUEST_KINDS, SEVERITIES } from "../../../shared/wire/protocol/doctor.ts";
import { millisecondsIn, type Rule, suggestion } from "../../catalog/index.ts";
import type { Binding, CreateRule, PolicyStatement, Term } from "../../sql/index.ts";
import type { Transaction } from "../../storage/index.ts";
import { CAUSES } from "../causes.ts";
import { bindCondition } from "./condition.ts";

const NAMES_BY_COLUMN: Record<string, readonly string[]> = {
  cause: Object.keys(CAUSES),
  category: Object.values(CAUSES).map(({ category }) => category),
  severity: SEVERITIES,
  kind: REQUEST_KINDS,
  state: ["running", ...OUTCOMES],
};

/** `CREATE RULE`, `DROP RULE` and `SET FRESHNESS`. Returns what it did, in words. */
export function setPolicy(statement: PolicyStatement, binding: Binding, transaction: Transaction): string {
  const { sql, catalog } = binding;
  const name = statement.name.text;
  if (statement.kind === "setFreshness") {
    const relation = catalog.get(name);
    if (relation.kind !== "view")
      return sql.refuse(statement.name, `${name} is an array; only a view has a freshness target`);
    const { target } = statement;
    const ms = target && millisecondsIn(target.text);
    if (target && !(Number(ms) >= 1)) sql.refuse(target, "expected a length of time like '5 seconds', or NONE");
    const policy = ms ? ({ kind: "freshness", ms, sinceDateMs: binding.dateMs } as const) : null;
    transaction.writes.record({ kind: "policy", id: relation.view.id, policy });
    return ms ? `a batch should now reach ${name} within ${roughDuration(ms)}` : `${name} has no freshness target now`;
  }

  const rules = catalog.rules;
  const [id] = rules.find(([, rule]) => foldName(rule.name) === foldName(name)) ?? [];
  if (id !== undefined) transaction.writes.record({ kind: "policy", id, policy: null });
  if (statement.kind === "dropRule") {
    if (id !== undefined) return `dropped the rule ${name}`;
    const names = rules.map(([, rule]) => rule.name);
    const absence = `there is no rule named ${name}${suggestion(name, names)}`;
    return statement.ifExists ? absence : sql.refuse(statement.name, absence, "not_found");
  }
  if (id !== undefined && !statement.orReplace)
    sql.refuse(statement.name, `there is already a rule named ${name}`, "conflict");
  checkLimit(rules.length + Number(id === undefined), "rules", "the number of rules");
  transaction.writes.record({ kind: "policy", id: transaction.job.nextId(), policy: bindRule(statement, binding) });
  return `${id === undefined ? "created" : "replaced"} the rule ${name}`;
}

function bindRule({ name, source, condition, conditionAt, action }: CreateRule, binding: Binding): Rule {
  const { sql } = binding;
  checkLimit(conditionAt.end - conditionAt.start, "ruleCharacters", "the length of a rule's condition");
  checkNames(condition, binding);
  bindCondition(source, condition, binding);
  const heading = { kind: "rule", name: name.text, source, condition: sql.toStore(conditionAt) } as const;
  if (action.kind !== "post") return { ...heading, action };
  const url = URL.canParse(action.url.text) ? new URL(action.url.text) : undefined;
  if (!url || !["http:", "https:"].includes(url.protocol))
    sql.refuse(action.url, "expected a URL that begins with http:// or https://");
  if (url?.username || url?.password)
    sql.refuse(action.url, "a webhook's URL cannot have a user or a password; put a token in its path");
  return { ...heading, action: { kind: "post", url: action.url.text } };
}

/** A rule on a misspelt name would wait for ever. */
function checkNames(term: Term, { sql, notices }: Binding): void {
  for (const [column, names] of Object.entries(NAMES_BY_COLUMN))
    for (const [, name] of sql.of(term).matchAll(new RegExp(`\\b${column}\\s*=\\s*'([^']*)'`, "gi")))
      if (!names.includes(name)) notices.add(`nothing has the ${column} ${name}${suggestion(name, names)}`);
}
