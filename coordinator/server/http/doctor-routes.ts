import type { FastifyInstance } from "fastify";
import { z } from "zod";
import { fail } from "../../../shared/base/errors.ts";
import { SHEET_NAMES } from "../../../shared/wire/protocol/doctor.ts";
import { type Doctor, inquire, rowsOfSheet } from "../../doctor/index.ts";
import { checkedQuery } from "./checked.ts";

const WHY_QUERY = z.strictObject({ request: z.string().optional() });

/** None of them asks a node, so they answer however sick the cluster is. */
export function doctorRoutes(app: FastifyInstance, doctor: Doctor): void {
  app.get("/v1/doctor", async () => ({ findings: rowsOfSheet("findings", await doctor.facts()) }));
  app.get("/v1/doctor/why", async (request) => inquire(await doctor.facts(), checkedQuery(WHY_QUERY, request).request));
  app.get<{ Params: { list: string } }>("/v1/doctor/:list", async ({ params: { list } }) => {
    const name =
      SHEET_NAMES.find((each) => each === list) ??
      fail("not_found", `the doctor has no ${list}; it has why, ${SHEET_NAMES.join(", ")}`);
    return { [name]: rowsOfSheet(name, await doctor.facts()) };
  });
}
