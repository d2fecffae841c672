/**
 * A list is a text as PostgreSQL spells it: `{1,NULL,"a b"}`. Its catalog also has vectors, `1 2`, whose places count
 * from 0.
 */
import { fail } from "../../base/errors.ts";
import { showValue } from "./display.ts";

const ITEM = /\s*(?:"([^"\\]*(?:\\[\s\S][^"\\]*)*)"\s*|([^"\\,{}\s][^"\\,{}]*))(?:,(?!$)|$)/y;

export function isVector(list: string): boolean {
  return /^[\d ]*$/.test(list);
}

export function itemsOf(list: string): (string | null)[] {
  if (isVector(list)) return list.split(" ").filter(Boolean);
  const refuse = (): never => fail("bad_input", `${showValue(list, "string")} is not a flat list like {1,2}`);
  const whole = list.trim();
  const inside = whole.startsWith("{") && whole.endsWith("}") ? whole.slice(1, -1).trim() : refuse();
  const items: (string | null)[] = [];
  for (ITEM.lastIndex = 0; ITEM.lastIndex < inside.length; ) {
    const [, quoted, bare] = ITEM.exec(inside) ?? refuse();
    items.push(quoted?.replace(/\\([\s\S])/g, "$1") ?? (/^null\s*$/i.test(bare) ? null : bare.trimEnd()));
  }
  return items;
}

export function spellItem(item: string | null): string {
  if (item === null) return "NULL";
  return /^(null)?$|[\s"\\,{}]/i.test(item) ? `"${item.replace(/["\\]/g, "\\$&")}"` : item;
}

export function listOf(items: readonly (string | null)[]): string {
  return `{${items.map(spellItem).join()}}`;
}
