import { checkLimit } from "../../../shared/base/limits.ts";

/**
 * A plain view is bound wherever it is named, and a subquery wherever `BETWEEN` and the like repeat it. Nested, that takes
 * exponential time, so a statement counts the characters that it has bound again.
 */
export class Repeats {
  private readonly seen = new Set<object>();
  private characters = 0;

  count(part: object, characters: number): void {
    if (this.seen.has(part)) this.characters += characters;
    this.seen.add(part);
    checkLimit(this.characters, "repeatedTerms", "the length of the subqueries and views that a statement repeats");
  }
}
