import type { FastifyInstance } from "fastify";
import { z } from "zod";
import { NumberQuoter, ODD_NUMBER } from "../../../formats/common/json-numbers.ts";
import { blaming } from "../../../shared/base/errors.ts";
import { literal } from "../../../shared/compute/expressions/expression.ts";
import { DATA_TYPES, fitsInt64 } from "../../../shared/data/types.ts";
import { checkedText } from "../../../shared/data/values/text-size.ts";
import { castTo, type Parameter } from "../../sql/index.ts";

/** Half a surrogate pair has no UTF-8, so it could not be stored as it came. */
const TEXT = z.string().refine((text) => !/\p{Surrogate}/u.test(text), "is not well-formed Unicode");
const PARAMETER = z.union(
  [z.number(), z.bigint(), TEXT, z.boolean(), z.null(), z.strictObject({ type: z.enum(DATA_TYPES), value: TEXT })],
  "must be a number, string, boolean or null, or have a type and a value",
);

export const SQL_BODY = z.strictObject({
  sql: TEXT,
  params: z.array(PARAMETER).optional(),
  readOnly: z.boolean().optional(),
});

/** A bare text takes its type from its place in the statement. One that is given a type keeps that, but `VALUES` stores it as written. */
export function parametersOf(given: z.infer<typeof SQL_BODY>["params"] = []): Parameter[] {
  return given.map((each, i) => {
    if (each === null || typeof each !== "object") return each;
    try {
      return { ...castTo(literal(checkedText(each.value, "the value"), "string"), each.type), written: each.value };
    } catch (error) {
      return blaming(`$${i + 1}`)(error);
    }
  });
}

/** Has the parameters in a JSON body keep all the digits of an int64, which `JSON.parse` rounds beyond 2^53. */
export function parseParametersExactly(app: FastifyInstance): void {
  const parse = app.getDefaultJsonParser("error", "error");
  app.addContentTypeParser<string>("application/json", { parseAs: "string" }, (request, text, done) =>
    parse(request, text, (error, body) => {
      if (error || !Array.isArray(body?.params) || !ODD_NUMBER.test(text)) return done(error, body);
      const written: unknown[] = JSON.parse(new NumberQuoter().quote(text.trimStart(), true)).params;
      done(null, { ...body, params: body.params.map((value: unknown, i: number) => exactly(value, written[i])) });
    }),
  );
}

function exactly(value: unknown, written: unknown): unknown {
  const isWide = typeof value === "number" && typeof written === "string" && /^-?\d{16,19}$/.test(written);
  return isWide && fitsInt64(BigInt(written)) ? BigInt(written) : value;
}
