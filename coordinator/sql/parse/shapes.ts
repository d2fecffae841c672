import type { Quantity } from "../../../shared/compute/shapes/shape.ts";
import type { QuantityTerm, ShapeTerm } from "../syntax.ts";
import type { Tokens } from "../tokens.ts";
import type { Parser } from "./parser.ts";
import { parseTerm } from "./terms.ts";

/** `shape [OVER (dimensions)] AND …`. Every shape is written alike, and checks its own arguments later. */
export function parseShapes(tokens: Parser): ShapeTerm[] {
  return tokens.list(() => {
    const name = tokens.name("a shape");
    if (!tokens.sees("("))
      tokens.sql.refuse(name, "expected a shape, such as L2(5); a condition belongs in ON or WHERE");
    const args = tokens.inParentheses(() =>
      tokens.sees(")") ? [] : tokens.list(() => shapeArgument(tokens, name.text.toUpperCase() === "OFFSETS")),
    );
    const over = tokens.accept("OVER") ? tokens.tuple(() => tokens.name("a column")) : undefined;
    return { name, args, over, ...tokens.since(name) };
  }, "AND");
}

function shapeArgument(tokens: Parser, takesTuples: boolean): ShapeTerm["args"][number] {
  const quantity = (): QuantityTerm => ({ value: parseTerm(tokens), unit: unitOf(tokens) });
  if (takesTuples && tokens.sees("(")) return { form: "tuple", quantities: tokens.tuple(quantity) };
  const isOpen = tokens.accept("*");
  const low = isOpen ? { value: -Infinity, unit: unitOf(tokens) } : quantity();
  if (!tokens.sees(":")) return { form: "number", quantities: [isOpen ? { ...low, value: Infinity } : low] };
  tokens.expect(":");
  return { form: "range", quantities: [low, tokens.accept("*") ? { value: Infinity } : quantity()] };
}

/** A signed number, and perhaps a unit. */
export function parseQuantity(tokens: Tokens): Quantity {
  const sign = tokens.accept("-") ? -1 : 1;
  if (sign === 1) tokens.accept("+");
  if (tokens.peek().kind !== "number" || !Number.isFinite(Number(tokens.peek().text))) tokens.unexpected("a number");
  return { value: sign * Number(tokens.next().text) + 0, unit: unitOf(tokens) };
}

function unitOf(tokens: Tokens): string | undefined {
  return tokens.peek().kind === "word" ? tokens.next().text.toLowerCase() : undefined;
}
