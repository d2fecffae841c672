import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import type { FastifyInstance } from "fastify";
import { fail } from "../../../shared/base/errors.ts";

/** By route. They are the same for every cluster and hold none of its data, so anyone may have them. */
export const DASHBOARD_FILES: ReadonlyMap<string, { readonly file: string; readonly type: string }> = new Map([
  ["/", { file: "index.html", type: "text/html" }],
  ["/dashboard.js", { file: "dashboard.js", type: "text/javascript" }],
  ["/dashboard.css", { file: "dashboard.css", type: "text/css" }],
  ["/icon.svg", { file: "icon.svg", type: "image/svg+xml" }],
]);

const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  // With these the browser refuses to parse any string as markup, should the page ever try.
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
];

const HEADERS = {
  "content-security-policy": POLICY.join("; "),
  "x-content-type-options": "nosniff",
  "referrer-policy": "same-origin",
  "cross-origin-opener-policy": "same-origin",
  "cache-control": "no-cache",
};

export function dashboardRoutes(app: FastifyInstance): void {
  for (const [route, { file, type }] of DASHBOARD_FILES) {
    app.get(route, async (_request, reply) => {
      const content = await readBuilt(file).catch(() =>
        fail("not_found", `the dashboard's ${file} has not been built; run npm run build`),
      );
      return reply.headers(HEADERS).type(`${type}; charset=utf-8`).send(content);
    });
  }
}

/** package.json says where `#web` is, so this works from the sources as from `dist/`. */
async function readBuilt(file: string): Promise<Buffer> {
  return readFile(createRequire(import.meta.url).resolve(`#web/${file}`));
}
