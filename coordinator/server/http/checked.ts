import type { FastifyRequest } from "fastify";
import type { z } from "zod";
import { fail } from "../../../shared/base/errors.ts";

export function checked<T>(schema: z.ZodType<T>, value: unknown, what: string): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const [{ path, message }] = result.error.issues;
  return fail("bad_input", `${[what, ...path].join(", ")}: ${message}`);
}

/** A parameter with no value counts as absent, except for `null`, where it is the empty string. */
export function checkedQuery<T>(schema: z.ZodType<T>, { query }: FastifyRequest): T {
  const given = Object.entries(query ?? {}).filter(([name, value]) => value !== "" || name === "null");
  return checked(schema, Object.fromEntries(given), "the query string");
}
