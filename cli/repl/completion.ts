import type { Session } from "../../client/session.ts";
import { AGGREGATES } from "../../shared/compute/aggregates/registry.ts";
import { FUNCTIONS } from "../../shared/compute/expressions/registry.ts";
import { SHAPES } from "../../shared/compute/shapes/registry.ts";
import { quoteName } from "../../shared/data/sql-names.ts";
import { DATA_TYPES } from "../../shared/data/types.ts";
import { oneLine } from "../terminal.ts";
import { piecesOf } from "./statements.ts";

const STATEMENTS = "ALTER CREATE DELETE DESCRIBE DROP EXPLAIN INSERT SELECT SET SHOW UPDATE".split(" ");
const CLAUSES =
  `ADD ANALYZE AND ARRAY ARRAYS AS ASC AUTO INDEX INDEXES LAYOUT LAYOUTS POSITION QDTREE RECHUNK SORTED ZORDER
   BETWEEN BY CASCADE CASE COALESCE COLUMN CREATE DESC DISTANCE DISTINCT
  DUPLICATES ELSE END EXISTS FALSE FILTER FROM GROUP HAVING IF IN INTERVAL INTO IS JOIN KEY LEFT LIKE LIMIT MAINTENANCE
  NEAREST NOT NOW NULL NULLIF OF OFFSET ON OR ORDER OVER REPLACE SELECT SET SHAPE SIMILARITY THEN TRUE VALUES VERSION VIEW
  VIEWS WHEN WHERE WITH WITHIN_SPHERE`.split(/\s+/);
const KEYWORDS = [
  ...CLAUSES,
  ...DATA_TYPES.map((type) => type.toUpperCase()),
  // The registries also hold operators, and names in small letters that SQL cannot call.
  ...[...FUNCTIONS.keys(), ...AGGREGATES.keys(), ...SHAPES.keys()].filter((name) => /^[A-Z]\w*$/.test(name)),
];

const PLAIN_NAME = /^[\p{L}_][\p{L}\p{M}\p{N}_]*$/u;
const LAST_WORD = /[\p{L}\p{M}\p{N}_]*$/u;
const BEFORE_RELATION = /(\b(FROM|JOIN|INTO|UPDATE|DESCRIBE|EXISTS)|^\\d)\s+$/i;
/** How long to wait for names from the cluster. The editor takes no keys meanwhile. */
const PATIENCE_MS = 2000;
/** Before a statement names an array, the columns of this many are offered. */
const MOST_DESCRIBED = 50;

/** Completes the word before the cursor. Names are fetched when first needed, and kept until `forget`. */
export class Completion {
  private relations?: readonly string[];
  private readonly columns = new Map<string, readonly string[]>();

  constructor(private readonly session: Session) {}

  forget(): void {
    this.relations = undefined;
    this.columns.clear();
  }

  /**
   * Takes the statement's text on either side of the cursor. Returns the candidates, and the text that they replace.
   */
  async complete(before: string, after: string): Promise<[string[], string]> {
    const last = piecesOf(before).at(-1);
    if (last?.isOpen && last.kind !== "name") return [[], ""];
    const typed = last?.isOpen ? last.text : (LAST_WORD.exec(last?.text ?? "")?.[0] ?? "");
    const lead = before.slice(0, before.length - typed.length);
    const isFirst = /(^|;)\s*$/.test(lead);
    const wantsRelation = BEFORE_RELATION.test(lead);
    const wantsName = wantsRelation || lead.endsWith(".") || typed.startsWith('"');

    // Keywords are still worth having while the cluster does not answer.
    const names = isFirst ? [] : await this.namesFor(lead, after, wantsRelation).catch(() => []);
    const keywords = isFirst ? STATEMENTS : wantsName || typed === "" ? [] : KEYWORDS;
    const start = typed.replace(/^"/, "").toLowerCase();
    const fits = (word: string): boolean => word.toLowerCase().startsWith(start) && oneLine(word) === word;
    const candidates = [
      ...keywords.filter(fits).map((word) => (/[a-z]/.test(typed) ? word.toLowerCase() : word)),
      ...names.filter(fits).map((name) => (PLAIN_NAME.test(name) && !last?.isOpen ? name : quoteName(name))),
    ];
    const distinct = [...new Map(candidates.map((word) => [word.toLowerCase(), word])).values()].sort();
    // The editor fills in what all candidates share, letter for letter, so they must begin alike.
    const alike = distinct.map((word) =>
      word.toLowerCase().startsWith(typed.toLowerCase()) ? typed + word.slice(typed.length) : word,
    );
    return [distinct.length > 1 ? alike : distinct, typed];
  }

  private async namesFor(lead: string, after: string, wantsRelation: boolean): Promise<readonly string[]> {
    const signal = AbortSignal.timeout(PATIENCE_MS);
    const firstColumn = async (sql: string): Promise<string[]> =>
      (await this.session.sql(sql, [], signal)).rows.map(([name]) => String(name));
    this.relations ??= (await Promise.all(["SHOW ARRAYS", "SHOW VIEWS"].map(firstColumn))).flat();
    const { relations } = this;
    if (wantsRelation) return relations;
    const words = wordsIn(`${lead} ${after}`);
    const named = relations.filter((name) => words.has(name.toLowerCase()));
    const columns = await Promise.all(
      (named.length > 0 ? named : relations).slice(0, MOST_DESCRIBED).map(async (name) => {
        const own = this.columns.get(name) ?? (await firstColumn(`DESCRIBE ${quoteName(name)}`));
        this.columns.set(name, own);
        return own;
      }),
    );
    return [...columns.flat(), ...(lead.endsWith(".") ? [] : relations)];
  }
}

/** The words and quoted names, in small letters. */
function wordsIn(sql: string): Set<string> {
  return new Set(
    piecesOf(sql.toLowerCase()).flatMap(({ kind, text }) =>
      kind === "name" ? text.slice(1, -1) : kind === "code" ? text.split(/[^\p{L}\p{M}\p{N}_]+/u) : [],
    ),
  );
}
