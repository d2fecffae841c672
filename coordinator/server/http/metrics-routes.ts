import type { FastifyInstance } from "fastify";
import type { Metrics } from "../metrics/metrics.ts";

/** Serves `/metrics`, and times every request. */
export function metricsRoutes(app: FastifyInstance, metrics: Metrics): void {
  app.addHook("onResponse", async ({ routeOptions }, reply) => {
    // The route's pattern, and never the URL, or a client could make any number of series.
    metrics.countRequest(routeOptions.url ?? "none", reply.statusCode, reply.elapsedTime / 1000);
  });
  app.get("/metrics", async (_request, reply) => reply.type(metrics.contentType).send(await metrics.text()));
}
