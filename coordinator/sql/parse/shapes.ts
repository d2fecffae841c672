import type { Quantity, ShapeArgument } from "../../../shared/shapes/shape.ts";
import type { ShapeTerm } from "../syntax.ts";
import type { Tokens } from "../tokens.ts";

/** `shape [OVER (dimensions)] AND …`. Every shape is written alike, and checks its own arguments later. */
export function parseShapes(tokens: Tokens): ShapeTerm[] {
  return tokens.list(() => {
    const name = tokens.name("a shape");
    const args = tokens.inParentheses(() => (tokens.sees(")") ? [] : tokens.list(() => shapeArgument(tokens))));
    const over = tokens.accept("OVER")
      ? tokens.inParentheses(() => tokens.list(() => tokens.name("a dimension")))
      : undefined;
    return { name, args, over };
  }, "AND");
}

function shapeArgument(tokens: Tokens): ShapeArgument {
  if (tokens.sees("("))
    return { form: "tuple", quantities: tokens.inParentheses(() => tokens.list(() => parseQuantity(tokens))) };
  const low = tokens.accept("*") ? { value: -Infinity } : parseQuantity(tokens);
  if (Number.isFinite(low.value) && !tokens.sees(":")) return { form: "number", quantities: [low] };
  tokens.expect(":");
  return { form: "range", quantities: [low, tokens.accept("*") ? { value: Infinity } : parseQuantity(tokens)] };
}

/** A signed number, and perhaps a unit. */
export function parseQuantity(tokens: Tokens): Quantity {
  const sign = tokens.accept("-") ? -1 : 1;
  if (sign === 1) tokens.accept("+");
  if (tokens.peek().kind !== "number" || !Number.isFinite(Number(tokens.peek().text))) tokens.unexpected("a number");
  const value = sign * Number(tokens.next().text) + 0;
  return { value, unit: tokens.peek().kind === "word" ? tokens.next().text.toLowerCase() : undefined };
}
