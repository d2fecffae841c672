import { unescape as unescapeQuery } from "node:querystring";
import type { FastifyRequest } from "fastify";
import { checkLimit } from "../../../shared/base/limits.ts";
import { CLIENT_HEADER } from "../../../shared/wire/protocol/doctor.ts";

/** Whom a request is charged to: the name that its sender gives, or else the sender's address. */
export function clientOf({ headers, ip }: FastifyRequest): string {
  const name = unescapeQuery(String(headers[CLIENT_HEADER] ?? "")).trim();
  checkLimit(name.length, "nameLength", "the length of a client's name");
  return name || ip;
}
