import type { FastifyInstance } from "fastify";
import { z } from "zod";
import { statementFor } from "../../../formats/guess/statement.ts";
import { Survey } from "../../../formats/guess/survey.ts";
import { ARROW_TYPE, type SourceBlock } from "../../../shared/data/source.ts";
import { BATCH_MODES } from "../../../shared/wire/protocol/api.ts";
import type { Coordinator } from "../coordinator.ts";
import { readBatchBody } from "./batch-body.ts";
import { shareFor } from "./body-memory.ts";
import { checkedQuery } from "./checked.ts";

const NAMES = z.union([z.string().transform((name) => [name]), z.array(z.string())]).optional();

export const DEFINITION_QUERY = z.strictObject({ dims: NAMES, key: NAMES, mode: z.enum(BATCH_MODES).optional() });

/** What `load --create` would run for some rows, for clients in other languages. `app` must leave bodies unread. */
export function definitionRoute(app: FastifyInstance, coordinator: Coordinator): void {
  app.post<{ Params: { name: string } }>("/v1/arrays/:name/definition", async (request, reply) => {
    const notices: string[] = [];
    const options = { ...checkedQuery(DEFINITION_QUERY, request), onNotice: (notice: string) => notices.push(notice) };
    const expected = [...(options.dims ?? []), ...(options.key ?? [])];
    const survey = new Survey(options);
    const blocks = readBatchBody(request.raw, { expected }, shareFor(reply, coordinator));
    await survey.read(request.headers["content-type"] === ARROW_TYPE ? asDeclared(blocks) : blocks);
    return { sql: statementFor(request.params.name, survey, [], options).run, notices };
  });
}

/** As in a typed file, the schema decides the types, and not the values. */
async function* asDeclared(blocks: AsyncIterable<SourceBlock>): AsyncGenerator<SourceBlock> {
  for await (const block of blocks) yield { ...block, typing: "declared" };
}
