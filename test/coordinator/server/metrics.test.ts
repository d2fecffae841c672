import { readFileSync } from "node:fs";
import { pino } from "pino";
import { expect, onTestFinished, test } from "vitest";
import { serveHttp } from "../../../coordinator/server/http/server.ts";
import { TestCluster } from "../../support/cluster.ts";

async function serve() {
  const cluster = await TestCluster.start({ nodes: 2 });
  const http = await serveHttp(cluster.coordinator, { host: "127.0.0.1", port: 0 }, pino({ enabled: false }));
  onTestFinished(() => http.close());
  const post = async (path, type, body) =>
    (await fetch(http.url + path, { method: "POST", headers: { "content-type": type }, body })).json();
  const text = async () => (await fetch(`${http.url}/metrics`)).text();
  return {
    cluster,
    url: http.url,
    post,
    text,
    sql: (sql) => post("/v1/sql", "application/json", JSON.stringify({ sql })),
    async scrape() {
      const samples = [...(await text()).matchAll(/^([^#\n].*) (\S+)$/gm)];
      return Object.fromEntries(samples.map(([, series, value]) => [series, Number(value)]));
    },
  };
}

test("every batch is counted once, however seldom or often the scrapes come", async () => {
  const { sql, post, scrape } = await serve();
  await sql("CREATE ARRAY A <v:int> [i]");
  let sent = 0;
  for (let i = 0; i < 120; i++) {
    const { report } = await post(`/v1/arrays/A/batches?id=${i}`, "text/csv", `i,v\n${2 * i},1\n${2 * i + 1},1\n`);
    sent += report.nodes[0].bytesSent;
  }
  expect(await post("/v1/arrays/A/batches?id=0", "text/csv", "i,v\n0,1\n1,1\n")).toMatchObject({ duplicate: true });
  expect((await scrape())['arrayview_node_sent_bytes_total{node="n1"}']).toBe(sent);
  await sql("INSERT INTO A VALUES (-1, 1); SELECT COUNT(*) FROM A");
  for (let scrapes = 0; scrapes < 2; scrapes++) {
    expect(await scrape()).toMatchObject({
      arrayview_batch_duration_seconds_count: 121,
      arrayview_batch_rows_total: 241,
      arrayview_query_duration_seconds_count: 2,
      'arrayview_array_rows{array="A"}': 241,
      'arrayview_node_up{node="n2"}': 1,
    });
  }
});

test("errors are counted by code, and requests by the route's pattern", async () => {
  const { sql, url, scrape, text } = await serve();
  await sql("SELEC");
  for (const path of ["/unheard-of", "/v1/arrays/unheard/batches/of"]) await fetch(url + path);
  expect(await scrape()).toMatchObject({
    'arrayview_errors_total{code="bad_sql"}': 1,
    'arrayview_errors_total{code="not_found"}': 2,
    'arrayview_errors_total{code="internal"}': 0,
    'arrayview_http_requests_total{route="none",status="404"}': 1,
    'arrayview_http_requests_total{route="/v1/arrays/:name/batches/:id",status="404"}': 1,
    arrayview_query_duration_seconds_count: 0,
  });
  expect(await text()).not.toContain("unheard");
});

test("an odd name stays inside its label, and goes when its array does", async () => {
  const { sql, scrape, text } = await serve();
  const name = '"a""} 7\nforged\\"';
  await sql(`CREATE ARRAY ${name} <v:int> [i]; INSERT INTO ${name} VALUES (1, 1)`);
  expect(await scrape()).toMatchObject({ 'arrayview_array_rows{array="a\\"} 7\\nforged\\\\"}': 1 });
  await sql(`DROP ARRAY ${name}`);
  expect(await text()).not.toContain("forged");
});

test("names follow Prometheus's conventions, and the manual lists them all", async () => {
  const { url, text } = await serve();
  expect((await fetch(`${url}/metrics`)).headers.get("content-type")).toMatch(/^text\/plain; version=0\.0\.4/);
  const families = [...(await text()).matchAll(/^# TYPE (\S+) (\S+)$/gm)];
  for (const [, name, type] of families) {
    expect([name, name.endsWith("_total")]).toEqual([name, type === "counter"]);
    expect(name).toMatch(/^(arrayview|process)(_(?!ms\b)[a-z]+)+$/);
  }
  const manual = readFileSync(new URL("../../../docs/dashboard.md", import.meta.url), "utf8");
  const listed = [...manual.matchAll(/^\| `((?:arrayview|process)_\w+)`/gm)].map(([, name]) => name);
  expect(listed.sort()).toEqual(families.map(([, name]) => name).sort());
});
