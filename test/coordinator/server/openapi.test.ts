import { readFileSync } from "node:fs";
import { Ajv2020 } from "ajv/dist/2020.js";
import fastify from "fastify";
import { expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { ASSIGNMENTS_QUERY, BATCH_QUERY, CHECKSUM_QUERY } from "../../../coordinator/server/http/batch-routes.ts";
import { CHANGES_QUERY } from "../../../coordinator/server/http/change-routes.ts";
import { DEFINITION_QUERY } from "../../../coordinator/server/http/definition-route.ts";
import { addRoutes } from "../../../coordinator/server/http/routes.ts";
import { SHEET_NAMES } from "../../../shared/wire/protocol/doctor.ts";
import { TestCluster } from "../../support/cluster.ts";
import { scratch, up } from "../../support/processes.ts";

const described = parse(readFileSync(new URL("../../../docs/openapi.yaml", import.meta.url), "utf8"));

/** With its references followed, and with no room for a property that it does not name. */
function strict(part) {
  if (Array.isArray(part)) return part.map(strict);
  if (typeof part !== "object" || part === null) return part;
  if (part.$ref)
    return strict(
      part.$ref
        .split("/")
        .slice(1)
        .reduce((parent, key) => parent[key], described),
    );
  const { allOf = [], ...own } = Object.fromEntries(Object.entries(part).map(([key, value]) => [key, strict(value)]));
  if (!own.properties) return own;
  const properties = Object.assign({}, ...allOf.map((each) => each.properties), own.properties);
  return { type: "object", ...own, properties, additionalProperties: false };
}

const operations = new Map(
  Object.entries(strict(described.paths)).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => [`${method.toUpperCase()} ${path}`, operation]),
  ),
);

test("it describes every route under /v1, and no other", async () => {
  const routes = [];
  const app = fastify().addHook("onRoute", ({ method, url }) =>
    routes.push(`${method} ${url.replace(/:(\w+)/g, "{$1}")}`),
  );
  await addRoutes(app, (await TestCluster.start({ nodes: 1 })).coordinator);
  const versioned = (names) => [...names].filter((name) => /^(GET|POST) \/v1/.test(name)).sort();
  expect(versioned(operations.keys())).toEqual(versioned(routes));
});

test.each([
  ["POST /v1/arrays/{name}/batches", BATCH_QUERY],
  ["POST /v1/arrays/{name}/sources/{source}/checksum", CHECKSUM_QUERY],
  ["POST /v1/arrays/{name}/definition", DEFINITION_QUERY],
  ["POST /v1/assignments", ASSIGNMENTS_QUERY],
  ["GET /v1/views/{name}/changes", CHANGES_QUERY],
])("%s takes the query parameters that it lists", (name, query) => {
  const listed = operations.get(name).parameters.filter((parameter) => parameter.in === "query");
  expect(listed.map((parameter) => parameter.name).sort()).toEqual(Object.keys(query.shape).sort());
});

test("a cluster's replies are as described", async () => {
  const running = await up(scratch(onTestFinished));
  onTestFinished(() => running.stop());
  const ajv = new Ajv2020({ allowUnionTypes: true });
  const check = async (name, path, body) => {
    const isText = typeof body === "string";
    const response = await fetch(running.url + path, {
      method: name.split(" ")[0],
      headers: body && { "content-type": isText ? "text/csv" : "application/json" },
      body: isText ? body : JSON.stringify(body),
    });
    const { responses } = operations.get(name);
    const [type] = response.headers.get("content-type").split(";");
    const { schema } = (responses[response.status] ?? responses.default).content[type];
    for (const line of schema ? (await response.text()).trim().split("\n") : [])
      expect(ajv.validate(schema, JSON.parse(line)), `${name}: ${ajv.errorsText()} in ${line}`).toBe(true);
    return response.status;
  };
  const sql = (text) => check("POST /v1/sql", "/v1/sql", { sql: text });
  const statuses = [
    await sql(
      "CREATE ARRAY A <s:string> [x=0,9]; CREATE ARRAY VIEW V AS SELECT * FROM A; INSERT INTO A VALUES (1, NULL)",
    ),
    await check("POST /v1/arrays/{name}/batches", "/v1/arrays/A/batches?id=b&on_error=skip", "x,s\n2,a\n99,b\n"),
    await check("GET /v1/arrays/{name}/batches/{id}", "/v1/arrays/A/batches/b"),
    await check("GET /v1/views/{name}/changes", "/v1/views/V/changes?since=2"),
    await check("POST /v1/arrays/{name}/batches", "/v1/arrays/A/batches?source=s", "x,s\n3,a\n"),
    await check("GET /v1/arrays/{name}/sources/{source}", "/v1/arrays/A/sources/s"),
    await check("POST /v1/arrays/{name}/sources/{source}/checksum", "/v1/arrays/A/sources/s/checksum", "x,s\n99,a\n"),
    await check("GET /v1/assignments", "/v1/assignments?set=x%3DCAST(y%20AS%20int)"),
    await check("POST /v1/verify", "/v1/verify", {}),
    await check("GET /v1/status", "/v1/status"),
    await check("GET /v1/advice/nodes", "/v1/advice/nodes"),
    await check("GET /metrics", "/metrics"),
    await sql("SELECT * FROM V"),
    await sql("CREATE RULE failures ON requests WHEN state = 'failed' THEN LOG"),
    await check("GET /v1/doctor/why", "/v1/doctor/why?request=b"),
    await sql("SELECT"),
    await check("GET /v1/doctor/why", "/v1/doctor/why"),
    await check("GET /v1/doctor", "/v1/doctor"),
    await check("POST /v1/batches/{handle}/cancel", "/v1/batches/none/cancel"),
  ];
  expect(statuses).toEqual([...new Array(15).fill(200), 400, 200, 200, 404]);
  for (const list of SHEET_NAMES) expect(await check("GET /v1/doctor/{list}", `/v1/doctor/${list}`)).toBe(200);
});
